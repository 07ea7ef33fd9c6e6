// GCV without matrices. edf is the trace of the hat matrix, which Hutchinson's estimator takes from the fits of a few
// random signs in place of y.
#pragma once

#include "solve/conjugate_gradients.hpp"
#include "tune/knobs.hpp"
#include "tune/score.hpp"

namespace tamarack::internal {

/// Few rows make scores cheap, and several minima likely.
inline bool affords_two_starts(double rows) { return rows <= 2e4; }

std::vector<Bracket> estimate_brackets(const GroupSystem& system, const std::vector<Knob>& knobs);

/// Measures one system. Each call returns false if a solve did not converge.
class Estimator {
 public:
  Estimator(const GroupSystem& system, const Preconditioner& preconditioner, const SolverSettings& settings,
            double gamma);

  /// From the same few probes at every λ. Their error then moves the minimum far less than it moves the value.
  [[nodiscard]] bool score(const std::vector<Knob>& knobs, const Score& score);

  struct Freedom {
    double edf = 0;
    Vector by_term;
  };

  /// From as many probes as put the GCV score's standard error near 0.2%.
  [[nodiscard]] bool measure(Freedom& freedom);

 private:
  /// `size` bounds the weighted sum of squares of the solution's predictions.
  [[nodiscard]] DeviceVector solve(const DeviceVector& right, double size, double tolerance);
  [[nodiscard]] std::vector<DeviceVector> shares_of(const std::vector<Knob>& knobs, const DeviceVector& v) const;
  [[nodiscard]] DeviceVector penalty_of(const DeviceVector& v) const;
  [[nodiscard]] double dot(const DeviceVector& a, const DeviceVector& b) const {
    return internal::dot(system_.workers(), a, b);
  }
  [[nodiscard]] double differentiate_rss(const std::vector<Knob>& knobs, Vector& slopes, Vector& curvatures);
  [[nodiscard]] double differentiate_edf(const std::vector<Knob>& knobs, Vector& slopes, Vector& curvatures);

  const GroupSystem& system_;
  const Preconditioner& preconditioner_;

  const SolverSettings& settings_;
  double gamma_;
  double rows_;
  bool converged_ = true;
};

}  // namespace tamarack::internal
