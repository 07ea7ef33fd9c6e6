#pragma once

#include "terms/forest.hpp"

namespace tamarack::internal {

/// `lt(x)`: one random tree's leaf indicators, then the same times π·u of `slope`.
struct LinearTree : Forest {
  static constexpr const char* name = "lt";
  int slope_axis;

  explicit LinearTree(Declaration& term)
      : Forest(term, term.take_numbers(), term.integer("n_trees", 1, 1).value_or(1)),
        slope_axis(term.text("slope") ? term.axis_of("slope", term.text("slope").value_or("")) : 0) {
    term.extrapolation = Extrapolation::linear;
  }

  [[nodiscard]] constexpr Shape shape() const { return {2 * all_leaves(), 2, 1}; }
  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& context) const { return leaf_penalty(context, 2); }

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    find_leaves(worker, tile, 0, tile.start(0));
    worker.lanes(tile.rows, [=, half = leaves(), u = tile.input(slope_axis)](int row) {
      tile.value(0)[row] = 1.0;
      tile.value(1)[row] = pi * u[row];
      tile.start(1)[row] = tile.start(0)[row] + half;
    });
  }
};

}  // namespace tamarack::internal
