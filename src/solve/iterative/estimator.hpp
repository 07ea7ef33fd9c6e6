// What tuning needs, without matrices. edf is the trace of the hat matrix, which Hutchinson's estimator takes from the
// fits of a few vectors of random signs, its probes, in place of y.
#pragma once

#include "solve/iterative/conjugate_gradients.hpp"
#include "solve/iterative/determinant_traces.hpp"

namespace tamarack::internal {

std::vector<Bracket> estimate_brackets(const MatrixFreeSystem& system, const std::vector<PenaltyBlock>& tuned);

/// Measures one system. Each call returns false if a solve did not converge.
class Estimator {
 public:
  Estimator(const MatrixFreeSystem& system, const Preconditioner& preconditioner, const SolverSettings& settings)
      : system_(system),
        preconditioner_(preconditioner),
        settings_(settings),
        rows_(static_cast<double>(system.rows())) {}

  /// From the same few probes at every λ. Their error then moves a criterion's minimum far less than its value.
  /// `fit` starts from zeros.
  [[nodiscard]] bool differentiate_gcv(const std::vector<PenaltyBlock>& tuned, const Sensitivity& fit);
  [[nodiscard]] bool differentiate_reml(const std::vector<PenaltyBlock>& tuned, const Eigenbasis& eigenbasis,
                                        const Sensitivity& fit);

  /// Each term's edf, from as many probes as bring the standard error of the whole within `tolerance(rows, edf)`.
  [[nodiscard]] bool measure_edf(const std::function<double(double, double)>& tolerance, Vector& by_term);

 private:
  /// `size` bounds the weighted sum of squares of the solution's predictions.
  [[nodiscard]] DeviceVector solve(const DeviceVector& right, double size, double tolerance);
  /// Sⱼ·v, as rows.
  [[nodiscard]] Matrix<double> shares_of(const std::vector<PenaltyBlock>& tuned, const DeviceVector& v) const;
  /// B·Sⱼ·θ, from those rows.
  [[nodiscard]] Matrix<double> shifts_of(const Matrix<double>& forces, const DeviceVector& solution);
  [[nodiscard]] DeviceVector penalty_of(const DeviceVector& v) const;
  [[nodiscard]] double dot(const DeviceVector& a, const DeviceVector& b) const {
    return internal::dot(system_.workers(), a, b);
  }
  [[nodiscard]] double differentiate_rss(const std::vector<PenaltyBlock>& tuned, const Sensitivity& fit);
  [[nodiscard]] double differentiate_edf(const std::vector<PenaltyBlock>& tuned, const Sensitivity& fit);

  const MatrixFreeSystem& system_;
  const Preconditioner& preconditioner_;
  const SolverSettings& settings_;
  double rows_;
  bool converged_ = true;
};

}  // namespace tamarack::internal
