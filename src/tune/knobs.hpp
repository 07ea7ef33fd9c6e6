// What GCV may turn, and how far.
#pragma once

#include <optional>
#include <vector>

#include "core/worker.hpp"
#include "effects/basis.hpp"

namespace tamarack::internal {

inline constexpr double ln_10 = 2.302585092994046;

/// A margin whose λ is tuned.
struct Knob {
  int margin;
  int term;
  int inner;  ///< how many adjacent columns of the term share one of the margin's
};

/// The margins that state no `ap`, unless `ap` states it for all.
std::vector<Knob> find_knobs(const Basis& basis, const std::optional<double>& ap);

/// A knob's bounds and starts, as ln λ. They follow the scales of the data and of the penalty.
struct Bracket {
  double lower = 0;
  double rough = 0;   ///< no direction of the penalty outweighs the data, and its gentlest is faint
  double smooth = 0;  ///< its gentlest one weighs ten times as much
  double upper = 0;

  Bracket() = default;

  /// `level` is the mean of the term's part of the Gram diagonal, per row. `least` and `largest` are the penalty's
  /// eigenvalues above 0. At the bounds, one side outweighs the other `reach` times.
  KOKKOS_FUNCTION Bracket(double level, double least, double largest, double reach) {
    const auto log_or_zero = [](double value) { return value > 0 && is_finite(value) ? math::log(value) : 0.0; };
    const auto allowed = [](double rho) {
      return clamped(rho, (1e-9 - widest_ap) * ln_10, (widest_ap - 1e-9) * ln_10);
    };
    const double stiffest = log_or_zero(level) - log_or_zero(largest);
    const double gentlest = greater(stiffest, log_or_zero(level) - log_or_zero(least));
    lower = allowed(stiffest - math::log(reach));
    rough = allowed(lesser(stiffest, gentlest - math::log(reach) / 2));
    smooth = allowed(gentlest + ln_10);
    upper = allowed(gentlest + math::log(reach));
  }
};

}  // namespace tamarack::internal
