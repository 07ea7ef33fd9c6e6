#pragma once

#include "solve/sensitivity.hpp"

namespace tamarack::internal {

/// A criterion and its derivatives by each ρ = ln λ, in someone else's memory. A weighted mean of several groups'
/// numbers is their pooled value.
class CriterionValue {
 public:
  KOKKOS_FUNCTION CriterionValue(int size, double* numbers) : size_(size), numbers_(numbers) {}

  [[nodiscard]] KOKKOS_FUNCTION static constexpr Index length(int size) { return 2 + Index{size} * (size + 3); }

  [[nodiscard]] KOKKOS_FUNCTION double* numbers() const { return numbers_; }

  /// Not finite where there is no value.
  [[nodiscard]] KOKKOS_FUNCTION double& value() const { return numbers_[0]; }
  /// A smaller change of the value is not worth finding, or is rounding error.
  [[nodiscard]] KOKKOS_FUNCTION double& resolution() const { return numbers_[1]; }
  /// More penalty costs fit and saves freedom. The slope of the value is their difference.
  [[nodiscard]] KOKKOS_FUNCTION double& cost(int j) const { return numbers_[2 + j]; }
  [[nodiscard]] KOKKOS_FUNCTION double& saving(int j) const { return numbers_[2 + size_ + j]; }
  [[nodiscard]] KOKKOS_FUNCTION double slope(int j) const { return cost(j) - saving(j); }
  /// ∂saving(j)/∂ρⱼ
  [[nodiscard]] KOKKOS_FUNCTION double& saving_slope(int j) const { return numbers_[2 + 2 * size_ + j]; }
  [[nodiscard]] KOKKOS_FUNCTION double& curvature(int j, int k) const { return numbers_[2 + Index{3 + j} * size_ + k]; }

 private:
  int size_;
  double* numbers_;
};

/// Generalised cross-validation: T·rss / (T - γ·edf)².
struct Gcv {
  /// The residual of a noiseless series is rounding error. This share of y's sum of squares is added to cover it.
  static constexpr double rss_floor = 1e-12;

  double gamma;

  [[nodiscard]] KOKKOS_FUNCTION double freedom(double rows, double edf) const { return rows - gamma * edf; }

  /// NaN for a fit that leaves no freedom.
  [[nodiscard]] KOKKOS_FUNCTION double score(double rows, double rss, double edf) const {
    const double left = freedom(rows, edf);
    return left > 1e-6 ? rss / left * (rows / left) : missing;
  }

  /// The standard error of an estimated edf that gives the score one of 0.2%.
  [[nodiscard]] double edf_tolerance(double rows, double edf) const { return 1e-3 * freedom(rows, edf) / gamma; }

  /// The logarithm of the score, relative to y's mean square.
  KOKKOS_FUNCTION void evaluate(const Sensitivity& fit, const CriterionValue& result) const {
    const double rss = fit.rss() + rss_floor * fit.target_squares();
    const double price = -2 * gamma / freedom(fit.rows(), fit.edf());
    result.value() = math::log(fit.rows() * score(fit.rows(), rss / fit.target_squares(), fit.edf()));
    result.resolution() = greater(lesser(fit.least_gain(), 1e-4 / fit.rows()), 2e-15 * fit.target_squares() / rss);
    for (int j = 0; j < fit.size(); ++j) {
      result.cost(j) = fit.rss_slope(j) / rss;
      result.saving(j) = price * fit.edf_slope(j);
    }
    for (int j = 0; j < fit.size(); ++j) {
      const double cost = result.cost(j);
      const double saving = result.saving(j);
      for (int k = 0; k < fit.size(); ++k) {
        const double of_cost = fit.rss_curvature(j, k) / rss - cost * result.cost(k) + (j == k ? cost : 0);
        const double of_saving =
            price * fit.edf_curvature(j, k) - saving * result.saving(k) / 2 + (j == k ? saving : 0);
        if (j == k) result.saving_slope(j) = of_saving;
        result.curvature(j, k) = of_cost - of_saving;
        result.value() += 0 * result.curvature(j, k);  // NaN if a derivative is not finite
      }
    }
  }
};

}  // namespace tamarack::internal
