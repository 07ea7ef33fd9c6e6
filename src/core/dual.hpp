#pragma once

#include "core/vector_math.hpp"

namespace tamarack {

/// A value and its derivative along one direction. An effect written for any scalar type gets its slopes from this.
struct Dual {
  double value;
  double slope;

  Dual() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): a constant is a Dual
  KOKKOS_INLINE_FUNCTION Dual(double constant, double derivative = 0) : value(constant), slope(derivative) {}
};

KOKKOS_INLINE_FUNCTION Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
KOKKOS_INLINE_FUNCTION Dual operator-(Dual a, Dual b) { return {a.value - b.value, a.slope - b.slope}; }
KOKKOS_INLINE_FUNCTION Dual operator*(Dual a, Dual b) {
  return {a.value * b.value, a.slope * b.value + a.value * b.slope};
}
KOKKOS_INLINE_FUNCTION Dual operator*(double a, Dual b) { return {a * b.value, a * b.slope}; }
KOKKOS_INLINE_FUNCTION Dual operator/(Dual a, double b) { return {a.value / b, a.slope / b}; }

KOKKOS_INLINE_FUNCTION double value_of(double x) { return x; }
KOKKOS_INLINE_FUNCTION double value_of(Dual x) { return x.value; }

KOKKOS_INLINE_FUNCTION SineCosine<Dual> sincos_turns(Dual turns) {
  const SineCosine<double> at = sincos_turns(turns.value);
  const double rate = 2 * pi * turns.slope;
  return {{at.sine, rate * at.cosine}, {at.cosine, -rate * at.sine}};
}

}  // namespace tamarack
