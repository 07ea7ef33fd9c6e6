#pragma once

#include "terms/effect.hpp"

namespace tamarack::internal {

/// The range that scales an axis in one group. `ranges` holds the least and greatest value of each input.
struct AxisRange {
  /// Values closer than this share of their size are the same.
  static constexpr double rounding = 1e-13;

  double low;
  double high;
  bool input_is_constant;

  KOKKOS_INLINE_FUNCTION AxisRange(const Axis& axis, const double* ranges)
      : low(is_missing(axis.min) ? ranges[Index{2} * axis.range_input] : axis.min),
        high(is_missing(axis.max) ? ranges[Index{2} * axis.range_input + 1] : axis.max),
        input_is_constant(ranges[Index{2} * axis.range_input] == ranges[Index{2} * axis.range_input + 1]) {}

  /// Halving first cannot overflow.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double half_span() const { return greater(0.5 * high - 0.5 * low, 0.0); }

  /// u, which is exactly -1 and 1 at the ends. The span must not be 0.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double to_unit(double x) const {
    return 2 * ((0.5 * x - 0.5 * low) / half_span()) - 1;
  }

  /// A lone `min=` above all the data, or `max=` below it, leaves no range to scale by.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool is_inverted() const { return high <= low && !input_is_constant; }
};

/// A term whose inputs are all constant in a group contributes zero there.
KOKKOS_INLINE_FUNCTION bool all_constant(const Axis* axes, int count, const double* ranges) {
  for (int axis = 0; axis < count; ++axis) {
    if (!AxisRange(axes[axis], ranges).input_is_constant) return false;
  }
  return true;
}

}  // namespace tamarack::internal
