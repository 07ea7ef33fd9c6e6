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
  if (count_rows(shard, [&](const Table& table) { return judging_rows(table); }) == 0) {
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

Loss Validation::loss_of(const ExecutionSpace& space, const Model& model) const {
  const Communicator& ranks = shard_.ranks();
  std::array<double, 3> sums{};
  auto& [unpredicted, squares, total_weight] = sums;
  const auto add = [&sums](double error, double weight) {
    if (std::isnan(error)) {
      ++sums[0];
    } else {
      sums[1] += weight * error * error;
      sums[2] += weight;
    }
  };
  ranks.collective_try([&] {
    Forecaster forecaster(space, model, shard_, {.selector = [&](const Table& table) { return judging_rows(table); }});
    forecaster.for_blocks([&](Index /*number*/, const Block& block, const double* predictions) {
      const Column target = block.table[target_].as_numbers(target_);
      const Column weights = weights_of(block.table);
      block.grouping.for_rows(
          [&](Index /*group*/, Index row) { add(predictions[row] - target.value(row), weights.value(row)); });
    });
  });
  ranks.sum_on_root(sums.data(), sums.size());
  ranks.broadcast(sums.data(), sizeof sums);
  return {static_cast<Index>(unpredicted), total_weight > 0 ? std::sqrt(squares / total_weight) : infinity};
}

}  // namespace tamarack::internal
