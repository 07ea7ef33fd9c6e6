#pragma once

#include "terms/effect.hpp"

namespace tamarack::internal {

/// `by=z`: one column, z in its own units. It is a margin that adds no penalty to those of its term.
struct Multiplier : Effect {
  explicit Multiplier(Declaration& term) { term.take_number(Axis::Scale::own); }

  [[nodiscard]] constexpr Shape shape() const { return Shape::dense(1); }
  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& /*context*/) const { return no_penalty(1); }

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    worker.lanes(tile.rows, [=](int row) { tile.value(0)[row] = tile.input(0)[row]; });
  }
};

}  // namespace tamarack::internal
