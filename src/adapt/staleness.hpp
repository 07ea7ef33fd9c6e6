#pragma once

#include "core/worker.hpp"

namespace tamarack::internal {

/// How much worse a group's forecasts get as its state ages, from copies of that state which it lets grow old on
/// purpose. Ages count in horizons. It is a view of `size(inputs)` numbers.
struct Staleness {
  static constexpr int copies = 4;

  double* values;
  int inputs;

  static constexpr Index size(Index inputs) { return 2 + copies * (3 + inputs); }

  /// The age at which a copy is taken anew: 4, 16, 64 or 256.
  KOKKOS_INLINE_FUNCTION static double life(int copy) { return 4 << (2 * copy); }

  /// Recent means of the squared errors, each over the scale that it went by: of fresh forecasts, and then of each
  /// copy's.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double* squares() const { return values + 1; }
  /// When a copy was taken, the scale of the errors then, and its β.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double* copy(int which) const {
    return values + 2 + copies + Index{which} * (2 + inputs);
  }

  KOKKOS_INLINE_FUNCTION void start() const {
    for (int i = 0; i <= copies; ++i) squares()[i] = 1;
    for (int i = 0; i < copies; ++i) *copy(i) = -infinity;
  }

  /// `errors` are a row's squared ones, in the order of `squares`.
  KOKKOS_INLINE_FUNCTION void learn(const double* errors, double share) const {
    double& horizons = values[0];
    horizons += share;
    const double rate = share / lesser(5 + horizons, 500.0);
    for (int i = 0; i <= copies; ++i) squares()[i] += rate * (errors[i] - squares()[i]);
  }

  /// What this age adds to the errors' variance, as a share of it. The excess grows fastest at first, so a copy's mean
  /// is that of an age well short of half its life.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double excess_at(double age) const {
    double younger = 0;
    double excess = 0;
    for (int i = 0; i < copies && age > younger; ++i) {
      const double next = greater(excess, squares()[1 + i] / (squares()[0] + 1e-300) - 1);
      excess += (next - excess) * lesser(1.0, (age - younger) / (0.3 * life(i) - younger));
      younger = 0.3 * life(i);
    }
    return excess;
  }
};

}  // namespace tamarack::internal
