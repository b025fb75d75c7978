// A packed model, as views of the bytes that engines/packing.py wrote. Nothing is copied.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "kernels.h"

struct Embedding {
  long tokens;
  const int8_t* rows;
  const float* scale;
};

// One sub-layer. `first` makes queries (with keys and values, in self-attention) or the hidden
// layer, and `second` makes what is added to the residual stream.
struct Block {
  Norm norm;  // the one that comes before it: with post-norm, that is the last sub-layer's
  Matrix first, second;
};

struct Layer {
  Block self_attention, cross_attention, feed_forward;
  Matrix source;  // makes the keys and values of cross-attention
};

struct Stack {
  Embedding embedding;
  DistanceBias bias;
  std::vector<Layer> layers;
  Norm norm;
};

struct Model {
  // Throws std::invalid_argument unless the bytes are exactly what their header describes.
  explicit Model(std::span<const std::byte> bytes);

  long width, d_ff;  // padded
  Heads heads;
  bool pre_norm, gated;
  Activation activation;
  long longest;            // the number of positions
  const float* positions;  // [longest][width], or null for none
  const float* rotations;  // RoPE's: [longest][d_k / 2][sine, cosine], or null for none
  Stack encoder, decoder;
  Matrix output;
};
