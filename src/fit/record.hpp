#pragma once

#include "model/model.hpp"
#include "smoothing/tuner.hpp"

namespace tamarack::internal {

/// The results as far as they are known before any solve. The groups that are `ok` are those to solve.
HostFits start_fits(const Model& model, const GroupStatistics& statistics);

/// What IRLS says of a member's solution.
struct Ending {
  bool is_final = true;  ///< if not, it is not recorded
  Status status = Status::ok;
  double centre = 0;       ///< of the working y
  double sigma = missing;  ///< √φ
};

/// Turns solutions into the results that a model keeps, in y's own units.
class Recorder {
 public:
  Recorder(const SolveContext& context, HostFits& fits);

  /// For the batch that the solver has just solved for the tuner. Squared error has no `endings`.
  void record(PenalisedSolver& solver, const std::vector<Index>& batch, const Tuner& tuner, const Solutions& solutions,
              const std::vector<Ending>& endings = {});

 private:
  const SolveContext& context_;

  HostFits& fits_;
  GroupFits<MemorySpace> on_device_;
  Workers workers_;
};

}  // namespace tamarack::internal
