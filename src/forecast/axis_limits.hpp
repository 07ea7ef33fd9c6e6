#pragma once

#include "terms/axis_range.hpp"

namespace tamarack::internal {

/// How far a group's training vouches for the values of one axis.
class AxisLimits {
 public:
  enum Mark : std::uint8_t {
    outside = 1,     ///< the row is counted as extrapolated
    past_trend = 2,  ///< it needs the widened basis
    unfixed = 4,     ///< the input was constant, so nothing bounds its error
    too_far = 8      ///< it has no prediction
  };

  KOKKOS_INLINE_FUNCTION AxisLimits(const Axis& axis, const double* ranges)
      : least_(axis.least), greatest_(axis.greatest) {
    const AxisRange range(axis, ranges);
    const bool is_flat = range.half_span() == 0;
    marks_ = (axis.is_counted ? outside : 0) | (axis.has_trend && !is_flat ? past_trend : 0) |
             (axis.is_counted && is_flat ? unfixed : 0);
    if (range.input_is_constant) {
      least_ = -infinity;
      greatest_ = infinity;
    } else if (axis.reach < infinity) {
      least_ = range.low - 2 * axis.reach * range.half_span();
      greatest_ = range.high + 2 * axis.reach * range.half_span();
    }
    const double slack = is_flat ? AxisRange::rounding * math::fabs(range.low) : 0;
    low_ = marks_ == 0 ? least_ : range.low - slack;
    high_ = marks_ == 0 ? greatest_ : range.high + slack;
  }

  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool takes_all() const { return low_ == -infinity && high_ == infinity; }

  /// Above 0 where a value has marks.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double excess(double x) const { return greater(low_ - x, x - high_); }

  [[nodiscard]] KOKKOS_INLINE_FUNCTION int marks_of(double x) const {
    if (x < least_ || x > greatest_) return too_far;
    return excess(x) > 0 ? marks_ : 0;
  }

 private:
  double least_;  ///< that is predicted
  double greatest_;
  double low_ = 0;  ///< that has no mark
  double high_ = 0;
  int marks_ = 0;
};

}  // namespace tamarack::internal
