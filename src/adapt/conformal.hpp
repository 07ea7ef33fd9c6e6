// Adaptive conformal inference (Gibbs and Candès, 2021): a bound that is passed too often moves out, and one that is
// passed too seldom moves in, so in the long run each has its share of errors below it, whatever their distribution.
// Here the bound moves and not its level, and it counts in the recent size of the errors. So no errors need be kept.
#pragma once

#include "core/worker.hpp"

namespace tamarack::internal {

/// A view of `size` numbers: the recent size of the errors, and a bound for each of some fixed levels.
struct ConformalBounds {
  static constexpr int levels = 15;
  static constexpr int size = 1 + levels;

  double* values;

  struct Level {
    double share;
    double normal;  ///< that quantile of the standard normal distribution
    double pace;    ///< √(share·(1 - share)) over the normal density there, which makes all bounds settle alike
  };

  KOKKOS_INLINE_FUNCTION static Level level(int which) {
    constexpr Level upper[levels / 2 + 1] = {{0.5, 0, 1.2533},
                                             {0.75, 0.6744897501960817, 1.3626},
                                             {0.9, 1.2815515655446004, 1.7094},
                                             {0.95, 1.6448536269514722, 2.1132},
                                             {0.975, 1.959963984540054, 2.6713},
                                             {0.99, 2.3263478740408408, 3.7332},
                                             {0.995, 2.5758293035489004, 4.8779},
                                             {0.999, 3.090232306167813, 9.387}};
    const Level own = upper[which < levels / 2 ? levels / 2 - which : which - levels / 2];
    return which < levels / 2 ? Level{1 - own.share, -own.normal, own.pace} : own;
  }

  /// Where another level lies among those, by its normal quantile.
  struct Place {
    int below = 0;
    double beyond = 0;  ///< outside 0 to 1 for a level past the outermost

    static Place of(double normal) {
      int below = 0;
      while (below < levels - 2 && level(below + 1).normal <= normal) ++below;
      return {below, (normal - level(below).normal) / (level(below + 1).normal - level(below).normal)};
    }
  };

  /// For normal errors, this is their standard deviation.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double& scale() const { return values[0]; }

  /// In units of the scale. It never falls as the level rises.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double bound(Place place) const {
    const double* own = values + 1 + place.below;
    const double value = own[0] + place.beyond * (own[1] - own[0]);
    return place.beyond < 1 ? lesser(value, own[1]) : value;
  }

  /// No error counts for more, so that one wild target does little harm, while a lasting change soon gets through.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double limit() const { return 6 * greater(scale(), 0.5); }

  KOKKOS_INLINE_FUNCTION void start() const {
    scale() = 1;
    for (int i = 0; i < levels; ++i) values[1 + i] = level(i).normal;
  }

  /// Of a forecast that was made at `scale_then`. Its error has this `share` of a horizon's worth of news.
  KOKKOS_INLINE_FUNCTION void learn(double error, double scale_then, double share) const {
    constexpr double bound_rate = 0.02;
    constexpr double scale_rate = 0.08;
    constexpr double sd_over_mean_size = 1.2533141373155001;
    double* bounds = values + 1;
    const double scaled = error / scale_then;
    for (int i = 0; i < levels; ++i)
      bounds[i] += share * bound_rate * level(i).pace * (level(i).share - (scaled <= bounds[i] ? 1 : 0));
    for (int i = levels / 2 + 1; i < levels; ++i) {
      bounds[i] = greater(bounds[i], bounds[i - 1]);
      bounds[levels - 1 - i] = lesser(bounds[levels - 1 - i], bounds[levels - i]);
    }
    scale() = greater(
        1e-9, scale() + share * scale_rate * (sd_over_mean_size * lesser(math::fabs(error), limit()) - scale()));
  }
};

}  // namespace tamarack::internal
