#pragma once

#include "terms/effect.hpp"

namespace tamarack::internal {

/// `l(x)`: one column, scaled·u.
struct Linear : Effect {
  static constexpr const char* name = "l";
  double scaled = pi;

  Linear() = default;  // the first effect of the registry, and so what an unset margin holds
  explicit Linear(Declaration& term) : scaled(term.number("scaled", -1e30, 1e30).value_or(pi)) { term.take_number(); }

  [[nodiscard]] constexpr Shape shape() const { return Shape::dense(1); }
  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& /*context*/) const { return ridge_penalty(1); }

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    worker.lanes(tile.rows, [=, factor = scaled](int row) { tile.value(0)[row] = factor * tile.input(0)[row]; });
  }
};

}  // namespace tamarack::internal
