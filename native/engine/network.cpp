#include "network.h"

#include <algorithm>

// Below this many rows, handing a cheap row-wise task to another thread costs more than it saves.
constexpr long FEW_ROWS = 8;

void Network::reserve(long rows, long longest) {
  const Layer& layer = model.encoder.layers[0];
  x.reserve(rows * model.width);
  hidden.reserve(rows *
                 std::max(layer.self_attention.first.outputs, layer.feed_forward.first.outputs));
  bytes.reserve(rows * std::max({model.width, model.d_ff, model.heads.values()}));
  ranges.reserve(rows);
  const long scores = model.heads.count * (longest / UNIT + 2) * UNIT;
  scratch_size = std::max({scratch_size, model.width, model.heads.values() + scores});
  scratch.reserve(pool.size() * scratch_size);
}

void Network::encode(std::span<const Input> tokens) {
  batch = tokens;
  embed(model.encoder.embedding);
  // Every layer borrows the first decoder layer's room for its keys and values.
  for (const Layer& layer : model.encoder.layers) {
    self_attention(layer.self_attention, model.encoder.bias, 0, &layer == &model.encoder.layers[0]);
    feed_forward(layer.feed_forward);
  }
  normalise(model.encoder.norm);
  for (long offset = 0; const Layer& layer : model.decoder.layers) {
    multiply(layer.source, hidden, false);
    each_row(FEW_ROWS,
             [&](long row, long) { remember(row, hidden + row * layer.source.outputs, offset); });
    offset += pairs();
  }
}

QuantisedRows Network::decode(std::span<const Input> tokens) {
  batch = tokens;
  embed(model.decoder.embedding);
  for (long offset = 0; const Layer& layer : model.decoder.layers) {
    self_attention(layer.self_attention, model.decoder.bias, offset, offset == 0);
    cross_attention(layer.cross_attention, offset, &layer - &model.decoder.layers[0]);
    feed_forward(layer.feed_forward);
    offset += pairs();
  }
  normalise(model.decoder.norm);
  return {bytes, ranges, std::ssize(batch)};
}

void Network::embed(const Embedding& embedding) {
  const long width = model.width;
  each_row(FEW_ROWS, [&](long row, long) {
    const int8_t* __restrict integers = embedding.rows + batch[row].token * width;
    const float scale = embedding.scale[batch[row].token];
    float* __restrict out = x + row * width;
    for (long i = 0; i < width; ++i) out[i] = scale * integers[i];
    if (!model.positions) return;
    const float* encoding = model.positions + batch[row].position * width;
    for (long i = 0; i < width; ++i) out[i] += encoding[i];
  });
}

// Pre-norm changes only what the next block reads. Post-norm changes the stream itself, and so
// has nothing to do before the first block.
void Network::normalise(const Norm& norm, bool is_first) {
  each_row(FEW_ROWS, [&](long row, long thread) {
    float* stream = x + row * model.width;
    float* out = model.pre_norm ? scratch + thread * scratch_size : stream;
    if (model.pre_norm || !is_first) kernels.normalise(norm, stream, out);
    quantise(row, out, model.width);
  });
}

void Network::self_attention(const Block& block, DistanceBias bias, long offset, bool is_first) {
  const long stride = block.first.outputs;
  normalise(block.norm, is_first);
  multiply(block.first, hidden, false);
  each_row(FEW_ROWS, [&](long row, long) {
    if (model.rotations) rotate(batch[row].position, hidden + row * stride);
    remember(row, hidden + row * stride + model.heads.keys(), offset);
  });
  each_row(2, [&](long row, long thread) {
    attend(row, thread, stride, batch[row].text, offset, bias, nullptr);
  });
  multiply(block.second, x, true);
}

void Network::cross_attention(const Block& block, long offset, long layer) {
  normalise(block.norm);
  multiply(block.first, hidden, false);
  each_row(2, [&](long row, long thread) {
    const Places source = batch[row].source;
    float* seen = batch[row].seen + layer * source.size();
    attend(row, thread, block.first.outputs, source, offset, {}, seen);
  });
  multiply(block.second, x, true);
}

void Network::feed_forward(const Block& block) {
  normalise(block.norm);
  multiply(block.first, hidden, false);
  each_row(FEW_ROWS, [&](long row, long) {
    float* values = hidden + row * block.first.outputs;
    kernels.activate(model.activation, model.gated, values, model.d_ff);
    quantise(row, values, model.d_ff);
  });
  multiply(block.second, x, true);
}

void Network::attend(long row, long thread, long stride, Places text, long offset,
                     DistanceBias bias, float* seen) {
  float* out = scratch + thread * scratch_size;
  const long width = model.heads.values();
  kernels.attend(model.heads, hidden + row * stride, {text.data(), std::ssize(text), offset}, bias,
                 batch[row].position, out + width, out, seen);
  quantise(row, out, width);
}

void Network::multiply(const Matrix& matrix, float* out, bool add) {
  const long rows = batch.size(), units = matrix.outputs / UNIT;
  // Many rows make long tasks, and more of those let a fast thread take from a slow one.
  const long tasks = std::min(units, pool.size() * (rows > FEW_ROWS && pool.size() > 1 ? 4 : 1));
  pool.run(tasks, [&](long task, long) {
    const long first = units * task / tasks * UNIT, last = units * (task + 1) / tasks * UNIT;
    kernels.product(matrix, first, last, {bytes, ranges, rows}, out + first, matrix.outputs, add);
  });
}

void Network::rotate(long position, float* head) {
  const long d_k = model.heads.d_k;
  const float* turn = model.rotations + position * d_k;
  for (const float* end = head + 2 * model.heads.keys(); head < end; head += d_k)
    for (long i = 0; i < d_k; i += 2) {
      const float a = head[i], b = head[i + 1], sine = turn[i], cosine = turn[i + 1];
      head[i] = a * cosine - b * sine;
      head[i + 1] = a * sine + b * cosine;
    }
}

void Network::remember(long row, const float* keys_and_values, long offset) {
  kernels.shorten(keys_and_values, 2 * pairs(), batch[row].text[batch[row].position] + offset);
}

void Network::quantise(long row, const float* values, long width) {
  ranges[row] = kernels.quantise(values, width, bytes + row * width);
}

template <class F>
void Network::each_row(long least_a_task, const F& f) {
  const long rows = batch.size(), tasks = std::clamp(rows / least_a_task, 1L, 4 * pool.size());
  pool.run(tasks, [&](long task, long thread) {
    for (long row = rows * task / tasks; row < rows * (task + 1) / tasks; ++row) f(row, thread);
  });
}
