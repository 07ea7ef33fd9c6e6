#pragma once

#include "families/poisson.hpp"

namespace tamarack::internal {

/// Counts with the variance μ + αμ², where α is the dispersion.
struct NegativeBinomial : Poisson {
  static constexpr FamilyTraits traits{.name = "negbin",
                                       .link = Link::log,
                                       .distribution = Distribution::counts,
                                       .targets = Poisson::traits.targets,
                                       .targets_in_words = Poisson::traits.targets_in_words,
                                       .has_unit_variance = true,
                                       .first_dispersion = 0.1,
                                       .dispersion_step = 10};

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Slopes slopes(double y, double eta, Nuisance nuisance) const {
    const double mean = exponential(eta);
    const double shrink = 1 / (1 + nuisance.dispersion * mean);
    const double expected = mean * shrink;
    const double weight = expected * (1 + nuisance.dispersion * y) * shrink;
    return {(y - mean) * shrink, greater(weight, nuisance.caution * expected), expected, weight * (2 * shrink - 1)};
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double deviance(double y, double eta, double alpha) const {
    const double excess = logarithm_1p(alpha * y) - logarithm_1p(alpha * exponential(eta));
    return 2 * (y * (logarithm(y) - eta) - (y + 1 / alpha) * excess);
  }

  /// Their difference is twice the log-likelihood's slope by α.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Moments moments(double y, double eta, double alpha) const {
    constexpr int shift = 6;  // from here on the digamma function's series holds
    const double mean = exponential(eta);
    const double theta = 1 / alpha;
    const double near = theta + shift;
    const double excess = (theta * (y - mean) - shift * mean) / (near * (mean + theta));
    const double far_logarithm = logarithm((y + near) / near * theta / (mean + theta));
    double by_theta = (excess < -0.5 ? far_logarithm : logarithm_1p(excess)) - (y - mean) / (mean + theta) +
                      digamma_rest(y + near) - digamma_rest(near);
    for (int i = 0; i < shift; ++i) by_theta += y / ((theta + i) * (y + theta + i));
    const double expected = mean / (1 + alpha * mean);
    return {expected - 2 * theta * theta * by_theta, expected};
  }

 private:
  /// ψ(x) - ln x
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION static double digamma_rest(double x) {
    const double inverse = 1 / x;
    const double square = inverse * inverse;
    return -0.5 * inverse - square * (1.0 / 12 - square * (1.0 / 120 - square * (1.0 / 252)));
  }
};

}  // namespace tamarack::internal
