#pragma once

#include "terms/effect.hpp"

namespace tamarack::internal {

/// Random trees, as `t` and `lt` share them. A tree is either oblivious, with one test per level, or a row of bins.
///
/// The constants are every test's input and then its threshold. The state is the thresholds again if they are
/// quantiles, and then each leaf's penalty if that depends on its count.
struct Forest : Effect {
  int dimensions;
  int trees;
  int depth;
  int bins;  ///< 0 for oblivious trees
  bool by_quantile;
  double sparsity;
  int seed;

  Forest(Declaration& term, int inputs, int tree_count);

  [[nodiscard]] constexpr int leaves() const { return bins > 0 ? bins : 1 << depth; }
  [[nodiscard]] constexpr Index all_leaves() const { return Index{trees} * leaves(); }
  [[nodiscard]] constexpr int tests() const { return bins > 0 ? bins - 1 : depth; }
  [[nodiscard]] constexpr Index all_tests() const { return Index{trees} * tests(); }
  [[nodiscard]] constexpr Index weights_at() const { return by_quantile ? all_tests() : 0; }
  [[nodiscard]] constexpr bool penalty_varies() const { return sparsity != 0; }
  [[nodiscard]] constexpr Index state_size() const { return weights_at() + (penalty_varies() ? all_leaves() : 0); }

  [[nodiscard]] std::vector<double> constants() const;
  void learn(const GroupSample& sample, double* state) const;

  /// The leaves' penalty, `copies` times over.
  [[nodiscard]] UnitPenalty leaf_penalty(const PenaltyContext& context, int copies) const;

  /// One level of one tree. In a row of bins it is a step of a binary search.
  struct Level {
    int axis;
    int jump;  ///< what passing the test adds to the leaf's number
    int last_leaf;
    const double* thresholds;

    [[nodiscard]] KOKKOS_INLINE_FUNCTION int descend_oblivious(int leaf, double u) const {
      return leaf + (u > thresholds[0] ? jump : 0);
    }
    [[nodiscard]] KOKKOS_INLINE_FUNCTION int descend_bins(int leaf, double u) const {
      const int right = lesser(leaf + jump, last_leaf);
      return u > thresholds[right - 1] ? right : leaf;
    }
  };

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Level level(const double* constants, const double* state, int tree,
                                                   int index) const {
    const Index test = Index{tree} * tests() + (bins > 0 ? 0 : index);
    const double* thresholds = by_quantile ? state : constants + all_tests();
    return {static_cast<int>(constants[test]), 1 << (depth - 1 - index), leaves() - 1, thresholds + test};
  }

  /// Writes each row's leaf in one tree, numbered among the leaves of all.
  template <class T>
  KOKKOS_INLINE_FUNCTION void find_leaves(const Worker& worker, const EffectTile<T>& tile, int tree, int* found) const {
    const int first = tree * leaves();
    if (bins > 0) {
      worker.lanes(tile.rows, [=](int row) { found[row] = 0; });
      for (int index = 0; index < depth; ++index) {
        const Level test = level(tile.constants, tile.state, tree, index);
        worker.lanes(tile.rows, [=, u = tile.input(test.axis), offset = index + 1 == depth ? first : 0](int row) {
          found[row] = offset + test.descend_bins(found[row], value_of(u[row]));
        });
      }
      return;
    }
    // Several levels per loop keep the leaf's number in a register. Those past the last add nothing.
    constexpr int together = 6;
    for (int top = 0; top < depth; top += together) {
      const T* u[together];
      double thresholds[together];
      double jumps[together];
      for (int i = 0; i < together; ++i) {
        const Level test = level(tile.constants, tile.state, tree, lesser(top + i, depth - 1));
        u[i] = tile.input(test.axis);
        thresholds[i] = test.thresholds[0];
        jumps[i] = top + i < depth ? test.jump : 0;
      }

      const auto descend = [&](int row, double leaf) {
        for (int i = 0; i < together; ++i) leaf = value_of(u[i][row]) > thresholds[i] ? leaf + jumps[i] : leaf;
        return static_cast<int>(leaf);
      };
      if (top == 0) {
        worker.lanes(tile.rows, [&](int row) { found[row] = descend(row, first); });
      } else {
        worker.lanes(tile.rows, [&](int row) { found[row] = descend(row, found[row]); });
      }
    }
  }
};

}  // namespace tamarack::internal
