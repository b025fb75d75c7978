#include "model.h"

#include <bit>
#include <stdexcept>
#include <string>

static_assert(std::endian::native == std::endian::little && sizeof(long) == 8);

namespace {

constexpr long ALIGNMENT = 64;

// Every size follows from a few numbers in the header. The file holds no offset and no index.
class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest(bytes) {
    if (reinterpret_cast<uintptr_t>(bytes.data()) % 4) refuse("is not aligned");
    header = array<int32_t>(32);
  }

  [[noreturn]] static void refuse(const std::string& reason) {
    throw std::invalid_argument("the packed model " + reason);
  }

  long number(const char* name, long low, long high, long unit = 1) {
    const long value = *header++;
    if (value < low || value > high || value % unit) refuse(std::string("has a wrong ") + name);
    return value;
  }

  template <class T>
  const T* array(long count) {
    const size_t size = (count * sizeof(T) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size > rest.size()) refuse("is cut short");
    const auto* start = reinterpret_cast<const T*>(rest.data());
    rest = rest.subspan(size);
    return start;
  }

  Matrix matrix(long inputs, long outputs) {
    return {inputs,
            outputs,
            array<int8_t>(inputs * outputs),
            array<float>(outputs),
            array<float>(outputs),
            array<float>(outputs)};
  }

  void finish() const {
    if (!rest.empty()) refuse("is longer than its header says");
  }

 private:
  std::span<const std::byte> rest;
  const int32_t* header;
};

long padded(long width) { return (width + UNIT - 1) / UNIT * UNIT; }

}  // namespace

Model::Model(std::span<const std::byte> bytes) {
  Reader file(bytes);
  // Up to this many inputs, a product's sum fits 32 bits whatever the bytes are.
  constexpr long WIDEST = 65'536, MOST_TOKENS = 500'000;
  const long tokens = file.number("vocabulary", 3, MOST_TOKENS);
  const long source_tokens = file.number("source vocabulary", 0, MOST_TOKENS);
  encoder.layers.resize(file.number("number of encoder layers", 1, 100));
  decoder.layers.resize(file.number("number of decoder layers", 1, 100));
  const long d_model = file.number("d_model", 1, WIDEST);
  width = padded(d_model);
  d_ff = file.number("d_ff", UNIT, WIDEST, UNIT);
  heads.count = file.number("number of heads", 1, 256);
  heads.d_k = file.number("d_k", UNIT, WIDEST / heads.count, UNIT);
  heads.d_v = file.number("d_v", UNIT, WIDEST / heads.count, UNIT);
  pre_norm = file.number("place of norms", 0, 1);
  const bool centred = file.number("kind of norm", 0, 1);
  activation = Activation(file.number("activation", 0, long(Activation::GELU)));
  gated = file.number("gate", 0, 1);
  longest = file.number("number of positions", 1, WIDEST);
  const bool has_positions = file.number("kind of positions", 0, 1);
  const long reach = file.number("reach", 0, WIDEST);
  const bool has_rotations = file.number("kind of rotations", 0, 1);
  const float epsilon = *file.array<float>(1);

  const auto norm = [&] {
    return Norm{file.array<float>(width), file.array<float>(width), epsilon, centred, d_model};
  };
  const auto block = [&](long made, long used) {
    return Block{norm(), file.matrix(width, made), file.matrix(used, width)};
  };
  const auto embedding = [&](long count) {
    return Embedding{count, file.array<int8_t>(count * width), file.array<float>(count)};
  };
  positions = has_positions ? file.array<float>(longest * width) : nullptr;
  rotations = has_rotations ? file.array<float>(longest * heads.d_k) : nullptr;
  decoder.embedding = embedding(tokens);
  encoder.embedding = source_tokens ? embedding(source_tokens) : decoder.embedding;
  const long keys = heads.keys(), values = heads.values();
  for (Stack* stack : {&encoder, &decoder}) {
    if (reach) stack->bias = {file.array<float>((2 * reach + 1) * heads.count), reach};
    for (Layer& layer : stack->layers) {
      layer.self_attention = block(2 * keys + values, values);
      if (stack == &decoder) {
        layer.cross_attention = block(keys, values);
        layer.source = file.matrix(width, keys + values);
      }
      layer.feed_forward = block(gated ? 2 * d_ff : d_ff, d_ff);
    }
    stack->norm = norm();
  }
  output = file.matrix(width, padded(tokens));
  file.finish();
}
