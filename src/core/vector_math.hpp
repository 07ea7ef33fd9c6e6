// Elementary functions with no branch and no call, so that loops over them vectorise with any compiler and give the
// same digits on every backend. Each is within a few units in the last place.
#pragma once

#include <cstring>

#include "core/worker.hpp"

namespace tamarack::internal {

inline constexpr double pi = 3.141592653589793;

template <class T>
struct SineCosine {
  T sine;
  T cosine;
};

/// The Taylor series Σ x^i / (First + Step·i)! for `Terms` terms, by Horner's rule.
template <int First, int Step, int Terms>
KOKKOS_FORCEINLINE_FUNCTION double factorial_series(double x) {
  constexpr double coefficient = [] {
    double factorial = 1;
    for (int i = 2; i <= First; ++i) factorial *= i;
    return 1 / factorial;
  }();
  if constexpr (Terms == 1) {
    return coefficient;
  } else {
    return coefficient + x * factorial_series<First + Step, Step, Terms - 1>(x);
  }
}

/// Of the angle 2π·turns. Counting in turns makes the reduction to an eighth of a circle exact.
KOKKOS_FORCEINLINE_FUNCTION SineCosine<double> sincos_turns(double turns) {
  const double fraction = turns - math::floor(turns + 0.5);
  const double quarter = math::floor(4 * fraction + 0.5);
  const double angle = 2 * pi * (fraction - 0.25 * quarter);
  const double sine = angle * factorial_series<1, 2, 8>(-angle * angle);
  const double cosine = factorial_series<0, 2, 9>(-angle * angle);
  const double quarter_cosine = 1 - math::fabs(quarter);
  const double quarter_sine = quarter * (2 - math::fabs(quarter));
  return {sine * quarter_cosine + cosine * quarter_sine, cosine * quarter_cosine - sine * quarter_sine};
}

KOKKOS_FORCEINLINE_FUNCTION std::uint64_t bits_of(double value) {
  std::uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

KOKKOS_FORCEINLINE_FUNCTION double from_bits(std::uint64_t bits) {
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/// e^-x for x ≥ 0. It is 0 from 1e-100 down, since products of such values would be subnormal, and slow.
KOKKOS_FORCEINLINE_FUNCTION double decay(double x) {
  constexpr double largest = 230;
  constexpr double log2_head = 0x1.62e42fep-1;  // short enough that its multiples are exact
  constexpr double log2_tail = 0x1.f473de6af278fp-30;
  const double bounded = lesser(x, largest);
  const double halvings = math::floor(bounded * 1.4426950408889634 + 0.5);
  const double rest = (halvings * log2_head - bounded) + halvings * log2_tail;
  const double power = from_bits(bits_of(0x1p52 + 1023 - halvings) << 52U);
  const double value = power * factorial_series<0, 1, 14>(rest);
  return x > largest ? 0.0 : value;
}

/// To an absolute error near 1e-16.
KOKKOS_FORCEINLINE_FUNCTION double hyperbolic_tangent(double x) {
  const double fall = decay(2 * math::fabs(x));
  const double size = (1 - fall) / (1 + fall);
  return x < 0 ? -size : size;
}

KOKKOS_FORCEINLINE_FUNCTION double positive_part(double x) { return greater(x, 0.0); }
KOKKOS_FORCEINLINE_FUNCTION double root(double x) { return math::sqrt(x); }

}  // namespace tamarack::internal
