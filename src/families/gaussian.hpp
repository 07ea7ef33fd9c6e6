#pragma once

#include "families/likelihood.hpp"

namespace tamarack::internal {

/// Squared error.
struct Gaussian : Likelihood {
  static constexpr FamilyTraits traits{.name = "gaussian", .distribution = Distribution::gaussian};

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Slopes slopes(double y, double eta, Nuisance /*nuisance*/) const {
    return {y - eta, 1};
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double deviance(double y, double eta, double /*dispersion*/) const {
    return (y - eta) * (y - eta);
  }
  [[nodiscard]] double loss(double y, double eta) const { return deviance(y, eta, 0); }
};

}  // namespace tamarack::internal
