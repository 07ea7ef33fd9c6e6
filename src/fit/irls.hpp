// Penalised iteratively reweighted least squares. Each step solves the working rows with the tuner and the solver that
// a Gaussian fit uses once.
#pragma once

#include "fit/irls_step.hpp"
#include "fit/record.hpp"

namespace tamarack::internal {

/// Where each of a rank's groups stands, on the host.
struct IrlsGroups {
  explicit IrlsGroups(const SolveContext& context);

  HostMatrix<double> iterates;
  std::vector<IrlsState> states;
};

class Irls {
 public:
  /// The context's own store must keep nothing, since a state from one step would be wrong in another. `store` keeps
  /// whole steps.
  Irls(const SolveContext& context, PenalisedSolver& solver, Tuner& tuner, Tuning& tuning, IrlsGroups& groups,
       ResumeStore& store);

  /// Finds the one set of smoothing parameters of the listed groups of all ranks. See `Tuner::pool`.
  void pool(const std::vector<Index>& groups, const Communicator& ranks);

  /// Before any of these groups is loaded to be fitted.
  void begin(const std::vector<Index>& groups);

  /// Takes the batch that is loaded to its end, and records it.
  void fit(const std::vector<Index>& batch, Recorder& recorder, HostFits& fits);

 private:
  /// What one step did to each member.
  struct Stepped {
    std::vector<Ending> endings;
    std::vector<Nearness> nearness;
  };

  [[nodiscard]] Iterate iterate_of(Index group) const {
    return {context_.basis.size(), row_of(groups_.iterates, group)};
  }
  [[nodiscard]] Noise noise_of(Index group) const { return Noise(row_of(tuning_.noise, group)); }
  void start(Index group);
  [[nodiscard]] bool tune(const std::vector<Index>& batch);
  [[nodiscard]] Stepped step(const std::vector<Index>& batch, const Solutions& solutions);
  void advance(const std::vector<Index>& batch, const Solutions& solutions, Stepped& stepped);
  void find_tilts(const std::vector<Index>& batch, const Solutions& solutions, const std::vector<Index>& members);
  void publish(const std::vector<Index>& groups);
  void keep(const std::vector<Index>& groups);
  void recall(Index group);

  const SolveContext& context_;
  PenalisedSolver& solver_;
  Tuner& tuner_;
  Tuning& tuning_;
  IrlsGroups& groups_;
  ResumeStore& store_;
  Workers workers_;
};

}  // namespace tamarack::internal
