#pragma once

#include "families/likelihood.hpp"

namespace tamarack::internal {

/// Amounts that may be 0, such as rain, with the variance φμᵖ. The parameter is p.
struct Tweedie : Likelihood {
  static constexpr FamilyTraits traits{.name = "tweedie",
                                       .link = Link::log,
                                       .distribution = Distribution::tweedie,
                                       .targets = {.least = 0},
                                       .targets_in_words = "numbers from 0 up",
                                       .parameter = {1.5, 1, 2}};

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Slopes slopes(double y, double eta, Nuisance /*nuisance*/) const {
    const double low = parameter - 1;
    const double high = 2 - parameter;
    const double seen = y * exponential(-low * eta);
    const double expected = exponential(high * eta);
    return {seen - expected, low * seen + high * expected, expected, high * high * expected - low * low * seen};
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double deviance(double y, double eta, double /*dispersion*/) const {
    const double low = parameter - 1;
    const double high = 2 - parameter;
    const double power = exponential(high * logarithm(y));
    const double saturated = y > 0 ? power / (low * high) : 0;
    return 2 * (y * exponential(-low * eta) / low + exponential(high * eta) / high - saturated);
  }

  [[nodiscard]] double loss(double y, double eta) const { return deviance(y, eta, 0); }
};

}  // namespace tamarack::internal
