#pragma once

#include "families/likelihood.hpp"

namespace tamarack::internal {

/// Amounts above 0, whose standard deviation grows with their mean.
struct Gamma : Likelihood {
  static constexpr FamilyTraits traits{.name = "gamma",
                                       .link = Link::log,
                                       .distribution = Distribution::gamma,
                                       .targets = {.least = 0, .includes_least = false},
                                       .targets_in_words = "numbers above 0; tweedie(1.5) takes 0 too"};

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double first_share(double /*mean*/) const { return 0.999; }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Slopes slopes(double y, double eta, Nuisance nuisance) const {
    const double ratio = y * exponential(-eta);
    return {ratio - 1, greater(ratio, nuisance.caution), 1, -ratio};
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double deviance(double y, double eta, double /*dispersion*/) const {
    return 2 * (y * exponential(-eta) - 1 + eta - logarithm(y));
  }

  [[nodiscard]] double loss(double y, double eta) const { return deviance(y, eta, 0); }
};

}  // namespace tamarack::internal
