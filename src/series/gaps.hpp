// What a gap in time does to an `ewm` or a `pid`.
#pragma once

#include "core/kokkos.hpp"

namespace tamarack::internal {

/// How many of a group's usual steps a gap is, rounded. It is at least 1, and always that with no usual step.
KOKKOS_INLINE_FUNCTION double steps_in(double gap, double usual_step) {
  return usual_step > 0 && gap >= 1.5 * usual_step ? math::floor(gap / usual_step + 0.5) : 1;
}

/// How an `ewm` forgets: by its half-life if that is above 0, and else by steps.
struct Forgetting {
  double alpha = 1;
  double half_life = 0;

  /// Of a value that comes this long after the one before.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double weight_after(double gap, double usual_step) const {
    constexpr double log_half = -0.6931471805599453;
    if (half_life > 0) return -math::expm1(log_half * gap / half_life);
    const double steps = steps_in(gap, usual_step);
    return steps == 1 ? alpha : -math::expm1(steps * math::log1p(-alpha));
  }
};

}  // namespace tamarack::internal
