#include "evaluate/validation.hpp"

#include <array>
#include <cmath>

#include <tamarack/error.hpp>

#include "forecast/forecaster.hpp"
#include "passes/missing_codes.hpp"

namespace tamarack::internal {

Index count_rows(const Shard& shard, const RowSelector& selector) {
  Index count = 0;
  shard.ranks().collective_try([&] {
    for (Index number = 0; number < shard.blocks(); ++number) {
      const Block block = shard.load(number, selector);
      for (const Span& rows : block.grouping.groups) count += rows.size();
    }
  });
  return shard.ranks().sum(count);
}

Validation::Validation(const Shard& shard, RowSelector selector, std::string target, const std::string& weights)
    : shard_(shard),
      selector_(std::move(selector)),
      target_(std::move(target)),
      weights_(shard.source().has(weights) ? weights : "") {
  rows_ = count_rows(shard, [&](const Table& table) { return judging_rows(table); });
  if (rows_ == 0) {
    throw Error("there is no validation row with a target, in a group that is trained");
  }
  reject_missing_codes(shard, target_);
}

Column Validation::weights_of(const Table& table) const {
  return weights_.empty() ? Column(std::vector<float>(table.rows(), 1)) : table[weights_].as_numbers(weights_);
}

RowSelection Validation::judging_rows(const Table& table) const {
  RowSelection judging = selector_ ? selector_(table) : RowSelection(table.rows(), true);
  const Column target = table[target_].as_numbers(target_);
  const Column weights = weights_of(table);
  for (Index row = 0; row < table.rows(); ++row) {
    if (!judging[row]) continue;
    if (std::isinf(target.value(row))) reject_value(target_, target, row);
    if (weights.value(row) < 0 || std::isinf(weights.value(row))) reject_value(weights_, weights, row);
    judging[row] = weights.value(row) > 0 && !std::isnan(target.value(row));
  }
  return judging;
}

Validation::Subset Validation::rows_with_inputs(const ExecutionSpace& space, const Formula& formula,
                                                const Table& tail) const {
  Subset subset;
  shard_.ranks().collective_try([&] {
    Blocks blocks(space, shard_, formula, {"", "", [&](const Table& table) { return judging_rows(table); }, {tail}});
    for (Index number = 0; number < shard_.blocks(); ++number) {
      const LoadedBlock& block = blocks.load(number);
      RowSelection& own = subset.blocks.emplace_back(block.table.rows());
      block.grouping.for_rows([&](Index /*group*/, Index row) { own[row] = block.rows.is_usable(row); });
      subset.rows += std::ranges::count(own, true);
    }
  });
  subset.rows = shard_.ranks().sum(subset.rows);
  return subset;
}

Index Validation::narrow(std::vector<Subset> subsets) {
  // Shares of the fullest subset's rows: what one must have by itself, and what must be left of all together.
  constexpr double least_alone = 0.95;
  constexpr double least_together = 0.5;
  std::ranges::stable_sort(subsets, std::greater(), &Subset::rows);
  if (subsets.empty() || subsets[0].rows == 0) return 0;
  const auto most = static_cast<double>(subsets[0].rows);
  Subset shared = subsets[0];
  for (Subset& next : subsets) {
    if (static_cast<double>(next.rows) < least_alone * most) break;
    Index rows = 0;
    for (std::size_t number = 0; number < next.blocks.size(); ++number) {
      RowSelection& own = next.blocks[number];
      for (std::size_t row = 0; row < own.size(); ++row) own[row] = own[row] && shared.blocks[number][row];
      rows += std::ranges::count(own, true);
    }
    rows = shard_.ranks().sum(rows);
    if (static_cast<double>(rows) >= least_together * most) shared = {std::move(next.blocks), rows};
  }
  return rows_ - shared_.emplace(std::move(shared)).rows;
}

Loss Validation::loss_of(const ExecutionSpace& space, const Model& model) const {
  const Communicator& ranks = shard_.ranks();
  std::array<double, 3> sums{};
  auto& [unpredicted, losses, total_weight] = sums;
  const Family& family = model.basis.formula().family;
  const auto add = [&](const Column& target, Index row, double prediction, double weight) {
    if (std::isnan(prediction)) {
      ++sums[0];
      return;
    }
    const double loss = family.loss(target.value(row), prediction);
    if (std::isnan(loss) && !family.targets.spans(target.value(row)))
      family.reject_target(target_, target.value(row), target.origin().describe(row));
    sums[1] += weight * loss;
    sums[2] += weight;
  };
  ranks.collective_try([&] {
    Forecaster forecaster(space, model, shard_, {.selector = [&](const Table& table) { return judging_rows(table); }});
    forecaster.for_blocks([&](Index number, const Block& block, const HostMatrix<double>& results) {
      const Column target = block.table[target_].as_numbers(target_);
      const Column weights = weights_of(block.table);
      block.grouping.for_rows([&](Index /*group*/, Index row) {
        if (!shared_ || shared_->blocks[number][row]) add(target, row, results(0, row), weights.value(row));
      });
    });
  });
  ranks.sum_on_root(sums.data(), sums.size());
  ranks.broadcast(sums.data(), sizeof sums);
  const double mean = total_weight > 0 ? losses / total_weight : infinity;
  return {static_cast<Index>(unpredicted), family.reweights() ? mean : std::sqrt(mean)};
}

}  // namespace tamarack::internal
