#pragma once

#include "families/likelihood.hpp"

namespace tamarack::internal {

/// Counts whose variance is their mean.
struct Poisson : Likelihood {
  static constexpr FamilyTraits traits{.name = "poisson",
                                       .link = Link::log,
                                       .distribution = Distribution::counts,
                                       .targets = {.least = 0, .are_whole = true},
                                       .targets_in_words = "whole numbers from 0 up; tweedie(1.5) takes amounts",
                                       .has_unit_variance = true};

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double first_share(double mean) const { return mean / (1 + mean); }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Slopes slopes(double y, double eta, Nuisance /*nuisance*/) const {
    const double mean = exponential(eta);
    return {y - mean, mean, mean, mean};
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double deviance(double y, double eta, double /*dispersion*/) const {
    return 2 * (y * (logarithm(y) - eta) - (y - exponential(eta)));
  }

  [[nodiscard]] double loss(double y, double eta) const { return deviance(y, eta, 0); }
};

}  // namespace tamarack::internal
