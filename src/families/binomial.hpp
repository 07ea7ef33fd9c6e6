#pragma once

#include "families/likelihood.hpp"

namespace tamarack::internal {

/// Shares of successes. A row's weight is its number of trials.
struct Binomial : Likelihood {
  static constexpr FamilyTraits traits{.name = "binomial",
                                       .link = Link::logit,
                                       .distribution = Distribution::shares,
                                       .targets = {.least = 0, .most = 1},
                                       .targets_in_words = "shares from 0 to 1, with the trials as --weights",
                                       .has_unit_variance = true};

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double first_share(double /*mean*/) const { return 0.25; }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Slopes slopes(double y, double eta, Nuisance /*nuisance*/) const {
    const Logistic chance = logistic(eta);
    const double weight = chance.yes * chance.no;
    return {y * chance.no - (1 - y) * chance.yes, weight, weight, weight * (chance.no - chance.yes)};
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double deviance(double y, double eta, double /*dispersion*/) const {
    return 2 * (y * logarithm(y) + (1 - y) * logarithm(1 - y) + softplus(eta) - y * eta);
  }

  [[nodiscard]] double loss(double y, double eta) const { return deviance(y, eta, 0); }
};

}  // namespace tamarack::internal
