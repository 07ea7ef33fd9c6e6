#pragma once

#include "io/root_output.hpp"
#include "shard/shard.hpp"

namespace tamarack::internal {

/// Sums over the rows that have a target. An error is the prediction less that.
struct ErrorSums {
  void add(double actual, double predicted);
  void add(const ErrorSums& other);

  /// NaN where there is no row.
  [[nodiscard]] double rmse() const { return std::sqrt(squares / rows); }
  [[nodiscard]] double mae() const { return sizes / rows; }
  [[nodiscard]] double mape() const { return 100 * shares / nonzero_rows; }
  [[nodiscard]] double bias() const { return errors / rows; }

  double rows = 0;
  double unpredicted = 0;
  double nonzero_rows = 0;
  double errors = 0;
  double sizes = 0;
  double squares = 0;
  double shares = 0;
};

/// How far predictions are from a table's targets, by group.
class Scores {
 public:
  Scores(const Shard& shard, std::string target)
      : shard_(shard), target_(std::move(target)), groups_(shard.keys().size()) {}

  /// The rows of a block's grouping. `predictions` has one for each row of its table.
  void add(const Block& block, const double* predictions);

  /// Gives the root the sums of all ranks. Throws on all if no row has both a target and a prediction.
  void finish();

  // On the root.
  [[nodiscard]] const ErrorSums& of(Index group) const { return groups_[group]; }
  [[nodiscard]] ErrorSums total() const;

  /// The groups that have a score, from the largest RMSE down.
  [[nodiscard]] std::vector<Index> ranking() const;

  /// One screen, or every group as JSON. Every rank takes part.
  void write(const RootOutput& output, bool as_json) const;

 private:
  void write_text(const Descriptor& file) const;
  void write_json(const Descriptor& file) const;

  const Shard& shard_;
  std::string target_;
  std::vector<ErrorSums> groups_;
};

}  // namespace tamarack::internal
