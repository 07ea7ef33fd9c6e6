#pragma once

#include <tamarack/error.hpp>

#include "fit/driver.hpp"

namespace tamarack::internal {

/// What fitting this formula asks of a dataset.
ShardRequest shard_to_fit(const Formula& formula, const FitOptions& options);

/// How the times that a formula reads are written. Every rank takes part.
UnitsByColumn trained_units(const Shard& shard, const Formula& formula);

/// The offsets that later times must be near, for lack of a time zone. Every rank takes part.
OffsetsByColumn trained_offsets(const Shard& shard, const Formula& formula, const FitOptions& options);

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

  /// Makes ready for other rows. If these are the rows so far and the `added` ones, the Gram matrices of groups whose
  /// basis stays the same grow, and are not summed anew.
  void move_to(const RowSelector& selector, const RowSelector& added);

  /// As the last fit read them. Their selection may be changed until the next `move_to`.
  [[nodiscard]] Blocks& blocks() { return blocks_; }

  /// The tail that its models keep.
  [[nodiscard]] const Table& history() const { return blank_.history; }

  /// Whether the next fit finds its Gram matrices ready.
  [[nodiscard]] bool has_grams() const { return training_.equations.size() > 0; }

 private:
  void read_statistics();
  void grow_grams(const HostMatrix<double>& ranges_before, const RowSelector& added);

  ExecutionSpace space_;
  const Shard& shard_;
  Formula formula_;
  Blocks blocks_;
  Model blank_;  ///< all but the basis and the fits
  TrainingSet training_;
  std::vector<LevelsAndPeriod> levels_and_periods_;
};

/// All groups, on every rank.
Model gather_model(Model model, const Communicator& ranks);

/// Fits one model per group. Each rank gets its own groups.
Model fit(const ExecutionSpace& space, const Dataset& dataset, const Formula& formula, const FitOptions& options,
          const Communicator& ranks, FitMonitor& monitor);

}  // namespace tamarack::internal
