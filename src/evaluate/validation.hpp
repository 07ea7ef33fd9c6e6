#pragma once

#include <compare>

#include "design/blocks.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

/// How badly a model predicts. Fewer rows left out come first, so that no model wins by skipping the hard ones.
struct Loss {
  Index unpredicted = std::numeric_limits<Index>::max();
  double error = infinity;  ///< the RMSE, or the mean deviance of a family that is not Gaussian
  std::partial_ordering operator<=>(const Loss&) const = default;
};

/// The rows that judge models: those selected that have a target and a weight above 0, and that `narrow` leaves. Every
/// rank takes part.
class Validation {
 public:
  /// Throws if there is no such row. The shard need not have the `weights` column.
  Validation(const Shard& shard, RowSelector selector, std::string target, const std::string& weights);

  /// Some of those rows.
  struct Subset {
    std::vector<RowSelection> blocks;
    Index rows = 0;  ///< on all ranks
  };

  /// Those that have all of a formula's inputs, where history goes on from `tail`.
  [[nodiscard]] Subset rows_with_inputs(const ExecutionSpace& space, const Formula& formula, const Table& tail) const;

  /// Keeps the rows that the subsets share. One that lacks many has no say, so its models will leave rows unpredicted.
  /// Returns how many rows go.
  Index narrow(std::vector<Subset> subsets);

  /// Of a model that holds the shard's groups. It is the same on every rank.
  [[nodiscard]] Loss loss_of(const ExecutionSpace& space, const Model& model) const;

 private:
  [[nodiscard]] RowSelection judging_rows(const Table& table) const;
  [[nodiscard]] Column weights_of(const Table& table) const;

  const Shard& shard_;
  RowSelector selector_;
  std::string target_;
  std::string weights_;
  Index rows_ = 0;
  std::optional<Subset> shared_;
};

/// How many rows of the shard's groups are selected, on all ranks.
Index count_rows(const Shard& shard, const RowSelector& selector);

}  // namespace tamarack::internal
