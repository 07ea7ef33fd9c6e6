#pragma once

#include "terms/harmonics.hpp"

namespace tamarack::internal {

/// `p(x)`: the Chebyshev polynomials T₁..T_deg of u.
struct Chebyshev : Effect {
  static constexpr const char* name = "p";
  int degree;
  double smoothness;

  explicit Chebyshev(Declaration& term)
      : degree(term.integer("deg", 1, most_columns).value_or(5)), smoothness(read_smoothness(term, 0)) {
    term.take_number();
    term.extrapolation = Extrapolation::saturation;
  }

  [[nodiscard]] constexpr Shape shape() const { return Shape::dense(degree); }

  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& /*context*/) const {
    return diagonal_penalty(degree, [&](int i) { return sobolev_weight(i + 1, smoothness); });
  }

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    const T* u = tile.input(0);
    worker.lanes(tile.rows, [=](int row) { tile.value(0)[row] = u[row]; });
    if (degree > 1) worker.lanes(tile.rows, [=](int row) { tile.value(1)[row] = 2.0 * u[row] * u[row] - 1.0; });
    for (int j = 2; j < degree; ++j) {
      worker.lanes(tile.rows, [=](int row) {
        tile.value(j)[row] = 2.0 * u[row] * tile.value(j - 1)[row] - tile.value(j - 2)[row];
      });
    }
  }
};

}  // namespace tamarack::internal
