// Vectors of LANES floats, as GCC's vector types. The build makes a module for each width.
#pragma once

#include <immintrin.h>

#include <cstdint>
#include <cstring>
#include <utility>

using Floats = float __attribute__((vector_size(4 * LANES)));
typedef float UnalignedFloats __attribute__((vector_size(4 * LANES), aligned(4)));
using Ints = int32_t __attribute__((vector_size(4 * LANES)));
using Bits = uint32_t __attribute__((vector_size(4 * LANES)));

// Calls f(0) to f(N - 1) with constants, so that an array of vectors can live in registers.
template <int N, class F>
[[gnu::always_inline, gnu::flatten]] inline void unrolled(F f) {
  [&]<int... I> [[gnu::always_inline]] (std::integer_sequence<int, I...>) {
    (f(std::integral_constant<int, I>()), ...);
  }(std::make_integer_sequence<int, N>());
}

constexpr Ints LANE = []<int... I>(std::integer_sequence<int, I...>) {
  return Ints{I...};
}(std::make_integer_sequence<int, LANES>());

constexpr long ceil_div(long n, long unit) { return (n + unit - 1) / unit; }
constexpr long round_up(long n, long unit) { return ceil_div(n, unit) * unit; }

inline Floats splat(float x) { return x - Floats{}; }
inline Floats max(Floats a, Floats b) { return a > b ? a : b; }

// Only `count` floats are left at the address. Lanes past them are neither read nor written.
inline Floats load(const float* from, long count = LANES, float fill = 0) {
  if (count >= LANES) [[likely]]
    return *reinterpret_cast<const UnalignedFloats*>(from);
  Floats v = splat(fill);
#if LANES == 8
  const Ints used = LANE < int(count);
  return used ? _mm256_maskload_ps(from, __m256i(used)) : v;
#elif defined(__AVX512F__)
  return _mm512_mask_loadu_ps(v, count > 0 ? (1 << count) - 1 : 0, from);
#else
  if (count > 0) std::memcpy(&v, from, 4 * count);
  return v;
#endif
}

inline void store(float* to, Floats v, long count = LANES) {
  if (count >= LANES) [[likely]] {
    *reinterpret_cast<UnalignedFloats*>(to) = v;
    return;
  }
#if LANES == 8
  _mm256_maskstore_ps(to, __m256i(LANE < int(count)), v);
#elif defined(__AVX512F__)
  _mm512_mask_storeu_ps(to, count > 0 ? (1 << count) - 1 : 0, v);
#else
  if (count > 0) std::memcpy(to, &v, 4 * count);
#endif
}

template <int STEP = LANES / 2, class F>
inline float reduce(Floats v, F combine) {
  if constexpr (STEP == 0) return v[0];
  else return reduce<STEP / 2>(combine(v, __builtin_shuffle(v, LANE ^ STEP)), combine);
}

inline float sum(Floats v) {
  return reduce(v, [](Floats a, Floats b) { return a + b; });
}
inline float max(Floats v) {
  return reduce(v, [](Floats a, Floats b) { return max(a, b); });
}

// Swaps ever smaller blocks across the diagonal.
template <int STEP = LANES / 2>
[[gnu::always_inline]] inline void transpose(Floats (&rows)[LANES]) {
  unrolled<LANES>([&](auto i) {
    if constexpr (!(i & STEP)) {
      Floats a = rows[i], b = rows[i + STEP];
      rows[i] = __builtin_shuffle(a, b, (LANE & STEP) ? LANE + LANES - STEP : LANE);
      rows[i + STEP] = __builtin_shuffle(a, b, (LANE & STEP) ? LANE + LANES : LANE + STEP);
    }
  });
  if constexpr (STEP > 1) transpose<STEP / 2>(rows);
}

// Adding this leaves a float's nearest integer in its lowest bits.
constexpr float ROUNDER = 0x1.8p23f;

// eˣ for x ≤ 0, as 2ⁿ times a Taylor series. Below -60 it is 0, which keeps out slow subnormals.
inline Floats exp(Floats x) {
  Floats shifted = x * 1.44269504f + ROUNDER, n = shifted - ROUNDER;
  Floats r = x - n * 0.693359375f + n * 2.12194440e-4f, series = splat(1.f / 720);
  for (float term : {1.f / 120, 1.f / 24, 1.f / 6, 1.f / 2, 1.f, 1.f}) series = series * r + term;
  return x < -60 ? Floats{} : series * Floats((Bits(shifted) + 127) << 23);
}

// Each lane holds two 16-bit integers. Adds the two products to the lane's 32-bit total.
inline Ints add_pair_products(Ints total, Ints a, Ints b) {
#if LANES == 8
  // As intrinsics, GCC moves the multiplications apart from their sums and runs out of registers.
  Ints products;
  asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+x"(total), "=&x"(products) : "x"(a), "x"(b));
#elif defined(__AVX512VNNI__)
  asm("vpdpwssd %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
#else
  total += (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
  return total;
}

// Dropout without a stored mask: an element's fate is a hash of its index and the seed.
struct Dropout {
  float rate;
  uint32_t seed;

  // `x` holds the elements from `index` on.
  Floats operator()(Floats x, long index) const {
    if (rate == 0) return x;
    Bits h = (Bits(LANE) + uint32_t(index)) * 0x9e3779b1u + seed;
    h = (h ^ h >> 16) * 0x85ebca6bu;
    h = (h ^ h >> 13) * 0xc2b2ae35u;
    return Ints(h >> 8) < int32_t(rate * 0x1p24f) ? Floats{} : x * (1 / (1 - rate));
  }
};
