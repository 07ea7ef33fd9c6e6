#pragma once

#include "fit/monitor.hpp"
#include "passes/group_statistics.hpp"
#include "passes/normal_equations.hpp"
#include "passes/own_levels.hpp"
#include "solve/plan.hpp"

namespace tamarack::internal {

/// What is known of a rank's training rows before any solve. It can serve several fits.
struct TrainingSet {
  Blocks* blocks = nullptr;  ///< null if the rows are gone, and `equations` has every group
  GroupStatistics statistics{};
  NormalEquations equations{};                ///< those that are kept from one fit to the next
  std::optional<HostMatrix<double>> state{};  ///< what the terms learn from each group, once a fit has found it
  double memory = 0;                          ///< this rank's budget
  double rows_per_group = 0;                  ///< on all ranks
  bool repeats = false;                       ///< whether more fits will follow
  std::uint64_t checksum = 0;                 ///< of all ranks' rows
  OwnLevels own_levels{};
};

/// The solver and the batch sizes for so many smoothing parameters, if all groups are solved alike.
Plan plan_fit(const ExecutionSpace& space, const TrainingSet& training, const Basis& basis, const FitOptions& options,
              Index parameters);

/// Every fit goes through here: it plans, tunes, solves and records. The model comes with all but its `fits`. Every
/// rank takes part, and an error on any is thrown on all.
void fit_groups(const ExecutionSpace& space, TrainingSet& training, Model& model, FitMonitor& monitor);

}  // namespace tamarack::internal
