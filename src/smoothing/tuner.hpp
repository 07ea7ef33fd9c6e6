// GCV is one search. REML is up to three: for independent rows; with the noise's variance raised by γ; and, from
// there, with each term's own γ.
#pragma once

#include "smoothing/minimise.hpp"
#include "smoothing/noise.hpp"

namespace tamarack::internal {

/// What tuning leaves for the solves that follow it.
struct Tuning {
  explicit Tuning(const SolveContext& context);

  HostMatrix<double> noise;    ///< each group's Noise, if γ is stated or measured; NaN until it is known
  HostMatrix<double> ap;       ///< each group's, with the tuned ones as `keep_ap` last left them
  std::vector<double> pooled;  ///< the `ap` of each smoothing parameter, if all groups share them
};

/// Holds the `ap` of a solver's batch, and chooses those that are smoothing parameters by a criterion.
class Tuner {
 public:
  enum class Search : std::uint8_t { plain, inflated, by_term };

  Tuner(const SolveContext& context, PenalisedSolver& solver, Tuning& tuning);

  // By member, on the device. The noise is empty if γ is 1.
  [[nodiscard]] const Matrix<double>& ap() const { return descents_.ap; }
  [[nodiscard]] const Matrix<double>& noise() const { return noise_; }

  /// Loads the solver with each batch of the groups in turn, at their stated and pooled `ap`, and calls `visit`.
  void for_batches(const std::vector<Index>& groups, const std::function<void(const std::vector<Index>& batch)>& visit);

  /// The same for one batch.
  void load(const std::vector<Index>& batch);

  /// Solves the batch that is loaded. Unless they are pooled, each member gets its own best smoothing parameters.
  [[nodiscard]] Solutions fit(const std::vector<Index>& batch);

  /// Finds the one set of smoothing parameters that has the least row-weighted mean of the criterion, over the listed
  /// groups of all ranks.
  void pool(const std::vector<Index>& groups, const Communicator& ranks);

  // The parts of those two, for IRLS, which takes them in turns with its own steps.

  /// Whether each group's smoothing parameters are still its own to choose.
  [[nodiscard]] bool tunes_groups() const { return !context_.tuned.empty() && tuning_.pooled.empty(); }
  void find_brackets() { solver_.find_brackets(descents_.brackets); }
  /// False if a solve did not converge.
  [[nodiscard]] bool descend(Search search, Course::Start start, const std::vector<Index>& batch,
                             const std::vector<Index>& members);
  void descend_pool(Search search, Course::Start start, const std::vector<Index>& groups, const Communicator& ranks);
  /// Finds each group's noise at the pooled `ap`, and gives every rank the mean of γ.
  [[nodiscard]] double measure_pool(const std::vector<Index>& groups, const Communicator& ranks);
  /// So that the next `load` of these groups goes on from their present `ap`.
  void keep_ap(const std::vector<Index>& batch);
  [[nodiscard]] Solutions unconverged(const std::vector<Index>& batch) const;

 private:
  class Pool;

  [[nodiscard]] bool evaluate(Search search, const Array<Index>& members);
  [[nodiscard]] Solutions solve_and_measure(const std::vector<Index>& batch);
  void send_noise(const std::vector<Index>& batch);
  [[nodiscard]] std::vector<Search> later_searches(double gamma) const;
  [[nodiscard]] Course course_of(Search search, Course::Start start, bool affords_two) const;
  [[nodiscard]] ResumeStore::Stage stage_of(Search search) const;

  const SolveContext& context_;
  PenalisedSolver& solver_;
  Tuning& tuning_;
  Workers workers_;
  Descents descents_;
  Matrix<double> sensitivities_;
  Matrix<double> noise_;
};

}  // namespace tamarack::internal
