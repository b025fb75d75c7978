// The Transformer's layers, on a batch of tokens: the same as model/transformer.py, in int8.
#pragma once

#include <span>

#include "buffer.h"
#include "model.h"
#include "pool.h"

// Where the keys and values of a text's tokens are.
using Places = std::span<Pair* const>;

// One token of a batch. Its own keys and values are written to text[position].
struct Input {
  long token, position;
  Places text;    // all that its self-attention sees
  Places source;  // in the decoder
  float* seen;    // in the decoder: cross-attention is added here, [layers][source]
};

class Network {
 public:
  Network(const Model& model, const Kernels& kernels, Pool& pool)
      : model(model), kernels(kernels), pool(pool) {}

  // The size of one token's keys and values in one layer.
  long pairs() const { return (model.heads.keys() + model.heads.values()) / 2; }

  // Makes room for this many tokens, in texts of up to this length.
  void reserve(long rows, long longest);

  // Leaves in each token's place the keys and values that the decoder's layers will look at.
  void encode(std::span<const Input> batch);

  // Returns the decoder's output, which holds until the next call.
  QuantisedRows decode(std::span<const Input> batch);

 private:
  void embed(const Embedding&);
  void normalise(const Norm&, bool is_first = false);
  void self_attention(const Block&, DistanceBias, long offset, bool is_first);
  void cross_attention(const Block&, long offset, long layer);
  void feed_forward(const Block&);
  void attend(long row, long thread, long stride, Places, long offset, DistanceBias, float* seen);
  void multiply(const Matrix&, float* out, bool add);
  void rotate(long position, float* queries_and_keys);
  void remember(long row, const float* keys_and_values, long offset);
  void quantise(long row, const float* values, long width);
  template <class F>
  void each_row(long least_a_task, const F&);

  const Model& model;
  const Kernels& kernels;
  Pool& pool;
  std::span<const Input> batch;
  Buffer<float> x, hidden;  // the residual stream, and what a block's first matrix makes
  Buffer<uint8_t> bytes;    // the input of the next product
  Buffer<Range> ranges;
  Buffer<float> scratch;  // for each thread, one row and then attention's scores
  long scratch_size = 0;
};
