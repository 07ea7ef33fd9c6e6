// More functions in the manner of core/vector_math.hpp, which likelihoods are made of.
#pragma once

#include "core/vector_math.hpp"

namespace tamarack::internal {

/// It stays within 1e±99, so that a wild step of IRLS has a finite deviance.
KOKKOS_FORCEINLINE_FUNCTION double exponential(double x) { return decay(-clamped(x, -228.0, 228.0)); }

/// Σ x^i / (2i + First) for `Terms` terms.
template <int First, int Terms>
KOKKOS_FORCEINLINE_FUNCTION double odd_series(double x) {
  if constexpr (Terms == 1) {
    return 1.0 / First;
  } else {
    return 1.0 / First + x * odd_series<First + 2, Terms - 1>(x);
  }
}

/// Anything below the least normal number counts as that, so 0·logarithm(0) is 0.
KOKKOS_FORCEINLINE_FUNCTION double logarithm(double x) {
  constexpr std::uint64_t one = 0x3ff0000000000000U;
  constexpr std::uint64_t root_of_half = 0x3fe6a09e667f3bcdU;
  const std::uint64_t bits = bits_of(greater(0x1p-1022, x)) + (one - root_of_half);
  const double doublings = from_bits(bits_of(0x1p52) | bits >> 52U) - (0x1p52 + 1023);
  const double near_one = from_bits((bits << 12U >> 12U) + root_of_half);
  const double ratio = (near_one - 1) / (near_one + 1);
  return doublings * 0.6931471805599453 + 2 * ratio * odd_series<1, 10>(ratio * ratio);
}

/// ln(1 + x)
KOKKOS_FORCEINLINE_FUNCTION double logarithm_1p(double x) {
  const double sum = 1 + x;
  return logarithm(sum) + (x - (sum - 1)) / greater(sum, 1e-300);
}

/// ln(1 + eˣ)
KOKKOS_FORCEINLINE_FUNCTION double softplus(double x) { return positive_part(x) + logarithm_1p(decay(math::fabs(x))); }

/// 1 / (1 + e^∓x). They sum to 1, and each has all its digits.
struct Logistic {
  double yes;
  double no;
};

KOKKOS_FORCEINLINE_FUNCTION Logistic logistic(double x) {
  const double fall = decay(math::fabs(x));
  const double larger = 1 / (1 + fall);
  const double smaller = fall * larger;
  return {x < 0 ? smaller : larger, x < 0 ? larger : smaller};
}

}  // namespace tamarack::internal
