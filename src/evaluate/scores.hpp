#pragma once

#include <tamarack/evaluate.hpp>

#include "forecast/forecaster.hpp"

namespace tamarack::internal {

/// Sums over the rows that have a target. An error is the prediction less that.
struct ErrorSums {
  /// `results` are a block's, with these columns.
  void add(double actual, const HostMatrix<double>& results, Index row, const ResultColumns& columns,
           const Family& family);
  void add(const ErrorSums& other);

  [[nodiscard]] Errors means(const std::string& name, const ResultColumns& columns) const;

  double rows = 0;
  double unpredicted = 0;
  double nonzero_rows = 0;
  double errors = 0;
  double sizes = 0;
  double squares = 0;
  double shares = 0;
  double deviances = 0;
  double bounded_rows = 0;
  double covered = 0;
  double widths = 0;
  double pinballs = 0;
};

/// Gives every rank the sums of all. Each is a struct of doubles.
template <class Sums>
void sum_over_ranks(std::vector<Sums>& sums, const Communicator& ranks) {
  ranks.sum_on_root(reinterpret_cast<double*>(sums.data()), std::ssize(sums) * Index{sizeof(Sums) / sizeof(double)});
  ranks.broadcast(sums);
}

/// How far predictions are from a table's targets, by group.
class Scores {
 public:
  Scores(const Shard& shard, const Formula& formula, ResultColumns columns)
      : shard_(shard),
        target_(formula.target),
        family_(formula.family),
        columns_(std::move(columns)),
        groups_(shard.keys().size()) {}

  /// The rows of a block's grouping.
  void add(const Block& block, const HostMatrix<double>& results);

  /// All of a forecaster's blocks, and then `finish`.
  void add_all(Forecaster& forecaster);

  /// Gives every rank the sums of all. Throws on all if no row has both a target and a prediction.
  void finish();

  [[nodiscard]] const Family& family() const { return family_; }
  [[nodiscard]] const ResultColumns& columns() const { return columns_; }
  [[nodiscard]] Index groups() const { return std::ssize(groups_); }
  [[nodiscard]] Errors of(Index group) const { return groups_[group].means(shard_.keys().name(group), columns_); }
  [[nodiscard]] Errors total() const;
  /// The groups that have a score, from the largest RMSE down.
  [[nodiscard]] std::vector<Index> ranking() const;

 private:
  const Shard& shard_;
  std::string target_;
  Family family_;
  ResultColumns columns_;
  bool has_code_ = false;  ///< such as -999, at an end of some targets
  std::vector<ErrorSums> groups_;
};

}  // namespace tamarack::internal
