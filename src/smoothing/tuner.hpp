#pragma once

#include "smoothing/minimise.hpp"
#include "solve/solver.hpp"

namespace tamarack::internal {

/// Holds the `ap` of a solver's batch, and chooses those that are smoothing parameters by a criterion.
class Tuner {
 public:
  Tuner(const SolveContext& context, PenalisedSolver& solver, Gcv criterion);

  /// By member, on the device.
  [[nodiscard]] const Matrix<double>& ap() const { return descents_.ap; }

  /// Loads the solver with each batch of the groups in turn, all at the `ap` of `margins`, and calls `visit`.
  void for_batches(const std::vector<Index>& groups, const std::vector<double>& margins,
                   const std::function<void(const std::vector<Index>& batch)>& visit);

  /// Gives each member of the batch that is loaded its own best `ap`. False if a solve did not converge.
  [[nodiscard]] bool tune(const std::vector<Index>& batch);

  /// `stated` with the one set of smoothing parameters that has the least row-weighted mean of the criterion, over the
  /// listed groups of all ranks.
  [[nodiscard]] std::vector<double> tune_pooled(const std::vector<Index>& groups, const std::vector<double>& stated,
                                                const Communicator& ranks);

 private:
  class Pool;

  [[nodiscard]] bool evaluate(const Array<Index>& members);
  [[nodiscard]] ResumeStore::Stage stage() const {
    return solver_.kind() == Solver::direct ? ResumeStore::Stage::exact_tuning : ResumeStore::Stage::estimated_tuning;
  }

  const SolveContext& context_;
  PenalisedSolver& solver_;
  Gcv criterion_;
  Workers workers_;
  Descents descents_;
  Matrix<double> sensitivities_;
};

}  // namespace tamarack::internal
