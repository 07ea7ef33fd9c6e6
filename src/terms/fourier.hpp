#pragma once

#include "terms/cycle.hpp"
#include "terms/harmonics.hpp"

namespace tamarack::internal {

/// `f(x)`: cosines, then sines, of multiples of πu/2, or of 2πx/period when cyclic.
struct Fourier : Effect {
  static constexpr const char* name = "f";
  int harmonics;
  double smoothness;
  double period = missing;
  bool cyclic;

  explicit Fourier(Declaration& term)
      : harmonics(term.integer("m", 1, most_columns / 2).value_or(10)),
        smoothness(read_smoothness(term, 1)),
        cyclic(read_cyclic(term)) {
    if (cyclic) {
      period = take_cycle(term);
    } else {
      term.take_number();
    }
  }

  void bind(const LevelsAndPeriod& levels_and_periods) {
    if (is_missing(period)) period = levels_and_periods.period;
  }

  [[nodiscard]] constexpr Shape shape() const { return Shape::dense(Index{2} * harmonics); }

  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& /*context*/) const {
    return diagonal_penalty(shape().columns, [&](int i) { return sobolev_weight(i % harmonics + 1, smoothness); });
  }

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    const T* x = tile.input(0);
    const double length = cyclic ? period : 4;
    const double frequency = 1 / length;
    // Whole periods come off first, so that a large x such as a Unix time keeps its phase.
    evaluate_harmonics(worker, tile, harmonics, [=](int row) {
      return frequency * (x[row] - length * math::floor(value_of(x[row]) * frequency + 0.5));
    });
  }
};

}  // namespace tamarack::internal
