#pragma once

#include <compare>

#include "cluster/communicator.hpp"
#include "model/model.hpp"

namespace tamarack {

/// How badly a model predicts. Fewer rows left out come first, so that no model wins by skipping the hard ones.
struct Loss {
  Index unpredicted = std::numeric_limits<Index>::max();
  double rmse = infinity;  ///< weighted
  std::partial_ordering operator<=>(const Loss&) const = default;
};

/// The rows that judge models: those selected that have a target and a weight above 0.
class Validation {
 public:
  /// Throws if there is no such row. The table need not have the `weights` column.
  Validation(Table table, const RowSelection& selected, const std::string& target, const std::string& weights);

  /// The same on every rank.
  [[nodiscard]] Loss loss_of(const Model& model, const Communicator& ranks) const;

 private:
  Table table_;
  Column target_;
  std::optional<Column> weights_;
  RowSelection judging_;
};

}  // namespace tamarack
