#pragma once

#include <tamarack/error.hpp>

#include "design/survey.hpp"
#include "model/monitor.hpp"
#include "model/routes.hpp"

namespace tamarack::internal {

/// How a table is divided among ranks to fit this formula. `requests` are the columns to read.
ShardRequest shard_to_fit(const Formula& formula, const FitOptions& options,
                          const std::vector<ColumnRequest>& requests);

/// How the times that a formula reads are written. Every rank takes part.
UnitsByColumn trained_units(const Shard& shard, const Formula& formula);

/// Thrown on every rank.
class NoUsableRow : public Error {
 public:
  using Error::Error;
};

/// A shard made ready for one formula, and for any other that differs from it in `ap` alone.
/// Every rank takes part, and an error on any is thrown on all.
class Trainer {
 public:
  /// `selector` takes the place of the options' span. With `repeats`, Gram matrices are kept if they fit.
  Trainer(const ExecutionSpace& space, const Shard& shard, const Formula& formula, const FitOptions& options,
          const RowSelector& selector = {}, bool repeats = false);

  /// The model holds the shard's groups.
  Model fit(const Formula& formula, FitMonitor& monitor);
  Model fit(const Formula& formula);

  /// Makes ready for other rows. If these are the rows so far and the `added` ones, the Gram matrices of groups whose
  /// basis stays the same grow, and are not summed anew.
  void move_to(const RowSelector& selector, const RowSelector& added);

  /// As the last fit read them. Their selection may be changed until the next `move_to`.
  [[nodiscard]] Blocks& blocks() { return blocks_; }

  /// Whether the next fit finds its Gram matrices ready.
  [[nodiscard]] bool has_grams() const { return !kept_.has.empty(); }

 private:
  void survey_rows();
  void sum_up_survey();
  void grow_grams(const Survey& before, const RowSelector& added);
  [[nodiscard]] Plan plan_for(const Basis& basis, Index knobs) const;

  ExecutionSpace space_;
  const Shard& shard_;
  Formula formula_;
  Blocks blocks_;
  bool repeats_;
  double memory_;
  Model blank_;  ///< all but the basis and the fits
  Survey survey_;
  Index usable_rows_ = 0;
  std::uint64_t checksum_ = 0;
  std::vector<InputFacts> facts_;
  std::optional<HostMatrix<double>> state_;
  KeptGrams kept_;
};

/// All groups, on every rank.
Model gather_model(Model model, const Communicator& ranks);

/// Fits one model per group of a table, in this process alone.
Model fit(const ExecutionSpace& space, const Table& table, const Formula& formula, const FitOptions& options);

}  // namespace tamarack::internal
