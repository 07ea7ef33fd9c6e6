#pragma once

#include "families/likelihood.hpp"

namespace tamarack::internal {

/// The pinball loss, smoothed by a logistic kernel as in Fasiolo et al. (2021). The parameter is the level τ, and the
/// dispersion is the bandwidth h. The loss is taken 4h times, so that a row on the fit has the weight 1.
struct Quantile : Likelihood {
  static constexpr FamilyTraits traits{
      .name = "quantile", .parameter = {missing, 0, 1}, .first_dispersion = 0.4, .dispersion_step = 2};

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Slopes slopes(double y, double eta, Nuisance nuisance) const {
    const double h = nuisance.dispersion;
    const Logistic above = logistic((y - eta) / h);
    const double score = 4 * h * (parameter - above.no);
    const double safe = math::fabs(score) / (math::fabs(y - eta) + h);
    return {score, greater(4 * above.yes * above.no, nuisance.caution * safe)};
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double deviance(double y, double eta, double h) const {
    return 8 * h * (pinball(y - eta) + h * softplus(-math::fabs(y - eta) / h));
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Moments moments(double y, double eta, double h) const {
    const Logistic above = logistic((y - eta) / h);
    return {1, above.yes * above.no};
  }

  /// The share of the rows that the kernel should hold, which weighs its bias against its variance. Going by rows, and
  /// not by a spread, suits a skewed tail too.
  [[nodiscard]] double wanted_ratio(double share) const {
    const double tail = lesser(parameter, 1 - parameter);
    return lesser(0.5 * tail * math::cbrt(share / tail), 0.35 * parameter * (1 - parameter));
  }

  [[nodiscard]] double loss(double y, double eta) const { return 2 * pinball(y - eta); }

 private:
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double pinball(double residual) const {
    return parameter * residual + positive_part(-residual);
  }
};

}  // namespace tamarack::internal
