#include "evaluate/scores.hpp"

#include <atomic>

#include <tamarack/error.hpp>

#include "design/rows.hpp"
#include "passes/missing_codes.hpp"

namespace tamarack::internal {

void ErrorSums::add(double actual, const HostMatrix<double>& results, Index row, const ResultColumns& columns,
                    const Family& family) {
  if (std::isnan(actual)) return;
  const double predicted = results(0, row);
  const double error = predicted - actual;
  ++(std::isnan(error) ? unpredicted : rows);
  if (std::isnan(error)) return;
  errors += error;
  sizes += std::fabs(error);
  squares += error * error;
  deviances += family.reweights() ? family.loss(actual, predicted) : error * error;
  if (actual != 0) {
    ++nonzero_rows;
    shares += std::fabs(error / actual);
  }
  if (columns.levels.empty() || std::isnan(results(columns.bounds, row))) return;
  ++bounded_rows;
  if (columns.has_interval) {
    const double lower = results(columns.bounds, row);
    const double upper = results(columns.bounds + 1, row);
    covered += lower <= actual && actual <= upper ? 1 : 0;
    widths += upper - lower;
  }
  // The quantiles, or with none the interval's ends.
  const std::size_t first = columns.has_interval && columns.levels.size() > 2 ? 2 : 0;
  for (std::size_t i = first; i < columns.levels.size(); ++i) {
    const double excess = actual - results(columns.bounds + i, row);
    pinballs +=
        excess * (columns.levels[i] - (excess < 0 ? 1 : 0)) / static_cast<double>(columns.levels.size() - first);
  }
}

void ErrorSums::add(const ErrorSums& other) {
  for (const auto sum : {&ErrorSums::rows, &ErrorSums::unpredicted, &ErrorSums::nonzero_rows, &ErrorSums::errors,
                         &ErrorSums::sizes, &ErrorSums::squares, &ErrorSums::shares, &ErrorSums::deviances,
                         &ErrorSums::bounded_rows, &ErrorSums::covered, &ErrorSums::widths, &ErrorSums::pinballs}) {
    this->*sum += other.*sum;
  }
}

Errors ErrorSums::means(const std::string& name, const ResultColumns& columns) const {
  const double with_interval = columns.has_interval ? bounded_rows : missing;
  const double mape = 100 * shares / nonzero_rows;
  const auto count = static_cast<Index>(rows);
  return {name,
          count,
          std::sqrt(squares / rows),
          sizes / rows,
          mape,
          errors / rows,
          static_cast<Index>(unpredicted),
          deviances / rows,
          covered / with_interval,
          widths / with_interval,
          pinballs / bounded_rows};
}

void Scores::add(const Block& block, const HostMatrix<double>& results) {
  const Column actual = block.table[target_].as_numbers(target_);
  std::atomic<bool> has_code = has_code_;
  for_host_items("score", block.groups.size(), [&](Index group) {
    const Span positions = block.grouping.groups[group];
    ErrorSums sums;
    double least = infinity;
    double greatest = -infinity;
    for (Index position = positions.begin; position < positions.end; ++position) {
      const Index row = block.grouping.row(position);
      const double value = actual.value(row);
      if (std::isinf(value)) reject_value(target_, actual, row);
      sums.add(value, results, row, columns_, family_);
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
    if (is_customary_code(least) || is_customary_code(greatest)) has_code = true;
    groups_[shard_.groups().begin + block.groups.begin + group].add(sums);
  });
  has_code_ = has_code;
}

void Scores::add_all(Forecaster& forecaster) {
  shard_.ranks().collective_try([&] {
    forecaster.for_blocks(
        [&](Index /*number*/, const Block& block, const HostMatrix<double>& results) { add(block, results); });
  });
  finish();
}

void Scores::finish() {
  if (shard_.ranks().sum(has_code_ ? 1 : 0) > 0) reject_missing_codes(shard_, target_);
  sum_over_ranks(groups_, shard_.ranks());
  if (total().rows > 0) return;
  throw Error(total().unpredicted > 0
                  ? "no row with a target has a prediction: an input, a level or a group's fit is missing"
                  : "there is nothing to score: no row of a known group, in that span of time, has a target");
}

Errors Scores::total() const {
  ErrorSums all;
  for (const ErrorSums& own : groups_) all.add(own);
  return all.means("all", columns_);
}

std::vector<Index> Scores::ranking() const {
  const auto rmse = [&](Index group) { return groups_[group].means({}, columns_).rmse; };
  std::vector<Index> order = list_of({0, groups()});
  std::erase_if(order, [&](Index group) { return std::isnan(rmse(group)); });
  std::ranges::stable_sort(order, std::greater(), rmse);
  return order;
}

}  // namespace tamarack::internal
