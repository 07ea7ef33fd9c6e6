#include "terms/forest.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/random.hpp"

namespace tamarack::internal {

Forest::Forest(Declaration& term, int inputs, int tree_count)
    : dimensions(inputs),
      trees(tree_count),
      depth(term.integer("max_depth", 1, 24).value_or(5)),
      bins(term.integer("max_leaves", 2, most_columns).value_or(0)),
      by_quantile(term.choice<int>("split_strategy", {"uniform", "quantile"}) == 1),
      sparsity(term.number("sp_alpha", -10, 10).value_or(0)),
      seed(term.seed()) {
  if (bins > 0) depth = static_cast<int>(std::bit_width(static_cast<unsigned>(bins - 1)));
}

std::vector<double> Forest::constants() const {
  const RandomStream inputs(seed, 0);
  const RandomStream thresholds(seed, 1);
  const bool even = bins > 0 && trees == 1;
  std::vector<double> drawn(2 * all_tests());
  double* places = drawn.data() + all_tests();
  for (Index test = 0; test < all_tests(); ++test) {
    drawn[test] = even ? 0 : std::floor(dimensions * inputs.uniform(bins > 0 ? test / tests() : test));
    places[test] = 2 * (even ? static_cast<double>(test + 1) / bins : thresholds.uniform(test)) - 1;
  }
  for (Index tree = 0; bins > 0 && tree < trees; ++tree)
    std::sort(places + tree * tests(), places + (tree + 1) * tests());
  return drawn;
}

void Forest::learn(const GroupSample& sample, double* state) const {
  if (by_quantile) {
    std::vector<std::vector<double>> sorted(sample.u.begin(), sample.u.begin() + dimensions);
    for (auto& values : sorted) std::ranges::sort(values);
    for (Index test = 0; test < all_tests(); ++test) {
      const double rank = (sample.constants[all_tests() + test] + 1) / 2 * static_cast<double>(sample.rows - 1);
      state[test] = sorted[static_cast<std::size_t>(sample.constants[test])][static_cast<std::size_t>(rank)];
    }
  }
  if (!penalty_varies()) return;
  double* weights = state + weights_at();
  std::fill_n(weights, all_leaves(), 0);
  for (int tree = 0; tree < trees; ++tree) {
    std::vector<int> found(sample.rows);
    for (int index = 0; index < depth; ++index) {
      const Level test = level(sample.constants, state, tree, index);
      std::ranges::transform(found, sample.u[test.axis], found.begin(), [&](int leaf, double u) {
        return bins > 0 ? test.descend_bins(leaf, u) : test.descend_oblivious(leaf, u);
      });
    }
    for (const int leaf : found) ++weights[Index{tree} * leaves() + leaf];
  }
  const double mean_count = static_cast<double>(sample.rows) / leaves();
  std::transform(weights, weights + all_leaves(), weights,
                 [&](double count) { return std::pow((count + 1) / mean_count, -sparsity); });
}

UnitPenalty Forest::leaf_penalty(const PenaltyContext& context, int copies) const {
  return diagonal_penalty(copies * all_leaves(), [&](int column) {
    return penalty_varies() ? context.state[weights_at() + column % all_leaves()] : 1;
  });
}

}  // namespace tamarack::internal
