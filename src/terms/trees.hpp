#pragma once

#include "terms/forest.hpp"

namespace tamarack::internal {

/// `t(x)`: each random tree's leaf indicators, over √n_trees.
struct Trees : Forest {
  static constexpr const char* name = "t";

  explicit Trees(Declaration& term)
      : Forest(term, term.take_numbers(), term.integer("n_trees", 1, 100'000).value_or(50)) {}

  [[nodiscard]] constexpr Shape shape() const { return {all_leaves(), trees, 1}; }
  [[nodiscard]] double height() const { return 1 / std::sqrt(trees); }
  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& context) const { return leaf_penalty(context, 1); }

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    for (int tree = 0; tree < trees; ++tree) find_leaves(worker, tile, tree, tile.start(tree));
  }
};

}  // namespace tamarack::internal
