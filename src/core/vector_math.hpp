// Elementary functions with no branch and no call, so that loops over them vectorise with any compiler and give the
// same digits on every backend. Each is within a few units in the last place.
#pragma once

#include "core/worker.hpp"

namespace tamarack {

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

}  // namespace tamarack
