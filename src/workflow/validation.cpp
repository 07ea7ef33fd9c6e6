#include "workflow/validation.hpp"

#include <algorithm>
#include <cmath>

#include <tamarack/error.hpp>

#include "design/rows.hpp"
#include "model/predict.hpp"

namespace tamarack {

Validation::Validation(Table table, const RowSelection& selected, const std::string& target, const std::string& weights)
    : table_(std::move(table)), target_(table_[target].as_numbers(target)), judging_(table_.rows()) {
  if (!weights.empty() && table_.has(weights)) weights_ = table_[weights].as_numbers(weights);
  for (Index row = 0; row < table_.rows(); ++row) {
    if (!selected.empty() && !selected[row]) continue;
    const double weight = weights_ ? weights_->value(row) : 1;
    if (std::isinf(target_.value(row))) reject_value(target, target_.value(row), row);
    if (weight < 0 || std::isinf(weight)) reject_value(weights, weight, row);
    judging_[row] = weight > 0 && !std::isnan(target_.value(row));
  }
  if (std::ranges::count(judging_, true) == 0) throw Error("there is no validation row with a target");
}

Loss Validation::loss_of(const Model& model, const Communicator& ranks) const {
  const Column predictions =
      predict(ExecutionSpace(), model, table_, {.selected = judging_}, ranks).columns["prediction"];
  Loss loss{0};
  long double squares = 0;
  long double total_weight = 0;
  for (Index row = 0; row < table_.rows(); ++row) {
    if (!judging_[row]) continue;
    const long double error = predictions.value(row) - target_.value(row);
    if (std::isnan(error)) {
      ++loss.unpredicted;
      continue;
    }
    const double weight = weights_ ? weights_->value(row) : 1;
    squares += weight * error * error;
    total_weight += weight;
  }
  if (total_weight > 0) loss.rmse = static_cast<double>(std::sqrt(squares / total_weight));
  ranks.broadcast(&loss, sizeof loss);
  return loss;
}

}  // namespace tamarack
