#pragma once

#include "core/vector_math.hpp"

namespace tamarack::internal {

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

KOKKOS_INLINE_FUNCTION Dual decay(Dual x) {
  const double value = decay(x.value);
  return {value, -value * x.slope};
}

KOKKOS_INLINE_FUNCTION Dual hyperbolic_tangent(Dual x) {
  const double value = hyperbolic_tangent(x.value);
  return {value, (1 - value * value) * x.slope};
}

KOKKOS_INLINE_FUNCTION Dual positive_part(Dual x) { return {greater(x.value, 0.0), x.value > 0 ? x.slope : 0.0}; }

/// The slope at 0 counts as 0: a distance has none at its own centre.
KOKKOS_INLINE_FUNCTION Dual root(Dual x) {
  const double value = root(x.value);
  return {value, value > 0 ? 0.5 * x.slope / value : 0.0};
}

}  // namespace tamarack::internal
