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

  /// Solves the batch that is loaded. Unless they are pooled, each member gets its own best smoothing parameters.
  [[nodiscard]] Solutions fit(const std::vector<Index>& batch);

  /// Finds the one set of smoothing parameters that has the least row-weighted mean of the criterion, over the listed
  /// groups of all ranks.
  void pool(const std::vector<Index>& groups, const Communicator& ranks);

 private:
  class Pool;

  /// False if a solve did not converge.
  [[nodiscard]] bool descend(Search search, const std::vector<Index>& batch, const std::vector<Index>& members);
  [[nodiscard]] bool evaluate(Search search, const Array<Index>& members);
  [[nodiscard]] Solutions solve_and_measure(const std::vector<Index>& batch);
  void send_noise(const std::vector<Index>& batch);
  [[nodiscard]] std::vector<Search> later_searches(double gamma) const;
  [[nodiscard]] Course course_of(Search search, bool affords_two) const;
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
