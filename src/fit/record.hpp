#pragma once

#include "model/model.hpp"
#include "smoothing/criterion.hpp"
#include "solve/solver.hpp"

namespace tamarack::internal {

/// Each margin's stated `ap`; NaN where it is a smoothing parameter.
std::vector<double> stated_ap(const Formula& formula, const FitOptions& options);

/// The results as far as they are known before any solve. The groups that are `ok` are those to solve.
HostFits start_fits(const Model& model, const GroupStatistics& statistics);

/// Turns solutions into the results that a model keeps, in y's own units.
class Recorder {
 public:
  Recorder(const SolveContext& context, Gcv criterion, HostFits& fits);

  /// For the batch that the solver has just solved, at `ap`.
  void record(PenalisedSolver& solver, const std::vector<Index>& batch, const Matrix<double>& ap,
              const Solutions& solutions);

 private:
  const SolveContext& context_;
  Gcv criterion_;
  HostFits& fits_;
  GroupFits<MemorySpace> on_device_;
  Workers workers_;
};

}  // namespace tamarack::internal
