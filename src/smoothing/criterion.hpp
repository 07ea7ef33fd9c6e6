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

/// The residual of a noiseless series is rounding error. This share of y's sum of squares is added to cover it.
inline constexpr double misfit_floor = 1e-12;

/// How a criterion changes with one side of a Balance: by `slope`, which itself changes by `slope·bend`.
struct Price {
  double slope;
  double bend = 0;
};

/// Fills in all but the value. The price of the misfit may differ from one parameter to the next.
template <class MisfitPrice>
KOKKOS_FUNCTION void apply_prices(const Sensitivity& fit, const MisfitPrice& of_misfit, Price of_complexity,
                                  const CriterionValue& result) {
  result.resolution() = lesser(fit.least_gain(), 1e-4 / fit.rows());
  for (int j = 0; j < fit.size(); ++j) {
    const Price price = of_misfit(j);
    const double cost = result.cost(j) = price.slope * fit.misfit_slope(j);
    const double saving = result.saving(j) = -of_complexity.slope * fit.complexity_slope(j);
    result.resolution() = greater(result.resolution(), 2e-15 * fit.target_squares() * price.slope);
    for (int k = 0; k < fit.size(); ++k) {
      const double of_cost =
          price.slope * fit.misfit_curvature(j, k) + cost * price.bend * fit.misfit_slope(k) + (j == k ? cost : 0);
      const double of_saving = -of_complexity.slope * fit.complexity_curvature(j, k) +
                               saving * of_complexity.bend * fit.complexity_slope(k) + (j == k ? saving : 0);
      if (j == k) result.saving_slope(j) = of_saving;
      result.curvature(j, k) = of_cost - of_saving;
      result.value() += 0 * result.curvature(j, k);  // NaN if a derivative is not finite
    }
  }
}

/// Generalised cross-validation: T·rss / (T - γ·edf)².
struct Gcv {
  double gamma;

  explicit Gcv(const FitOptions& options) : gamma(options.gamma.value_or(1.4)) {}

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
    const double rss = fit.balance().misfit + misfit_floor * fit.target_squares();
    const double edf = fit.balance().complexity;
    const double rate = gamma / freedom(fit.rows(), edf);
    result.value() = math::log(fit.rows() * score(fit.rows(), rss / fit.target_squares(), edf));
    apply_prices(fit, [=](int /*j*/) { return Price{1 / rss, -1 / rss}; }, {2 * rate, rate}, result);
  }
};

/// Restricted maximum likelihood. Values are per row, and leave out a complexity that is not known.
struct Reml {
  /// (T - M)·ln Dp + ln|H| - ln|T·P|₊, where Dp is the misfit times `unit`².
  [[nodiscard]] KOKKOS_FUNCTION static double score(double rows, const Balance& sides, double unit) {
    return (rows - sides.unpenalised) * (math::log(sides.misfit) + 2 * math::log(unit)) + sides.complexity;
  }

  /// With σ² at its best for each λ.
  KOKKOS_FUNCTION static void evaluate(const Sensitivity& fit, const CriterionValue& result) {
    const Balance sides = floored(fit);
    const double share = 1 - sides.unpenalised / fit.rows();
    result.value() = share > 0 ? score(fit.rows(), sides, 1 / math::sqrt(fit.target_squares())) / fit.rows() : missing;
    apply_prices(
        fit, [=](int /*j*/) { return Price{share / sides.misfit, -1 / sides.misfit}; }, {1 / fit.rows()}, result);
  }

  /// With the variance of the noise held at `variance(j)`. Unless that is the same for all parameters, the slopes
  /// belong to no value.
  template <class Variance>
  KOKKOS_FUNCTION static void evaluate(const Sensitivity& fit, const Variance& variance, const CriterionValue& result) {
    const Balance sides = floored(fit);
    result.value() = (sides.misfit / variance(0) + sides.complexity) / fit.rows();
    apply_prices(fit, [&](int j) { return Price{1 / (variance(j) * fit.rows())}; }, {1 / fit.rows()}, result);
  }

 private:
  [[nodiscard]] KOKKOS_FUNCTION static Balance floored(const Sensitivity& fit) {
    const Balance sides = fit.balance();
    return {sides.misfit + misfit_floor * fit.target_squares(), is_missing(sides.complexity) ? 0 : sides.complexity,
            sides.unpenalised};
  }
};

}  // namespace tamarack::internal
