#pragma once

#include "families/likelihood.hpp"

namespace tamarack::internal {

/// Squared error, with the weight 2τ above the fit and 2(1 - τ) below it. The parameter is τ.
struct Expectile : Likelihood {
  static constexpr FamilyTraits traits{.name = "expectile", .parameter = {missing, 0, 1}};

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Slopes slopes(double y, double eta, Nuisance /*nuisance*/) const {
    return {weight(y, eta) * (y - eta), weight(y, eta)};
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double deviance(double y, double eta, double /*dispersion*/) const {
    return weight(y, eta) * (y - eta) * (y - eta);
  }
  [[nodiscard]] double loss(double y, double eta) const { return deviance(y, eta, 0); }

 private:
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double weight(double y, double eta) const {
    return 2 * (y > eta ? 1 * parameter : 1 - parameter);
  }
};

}  // namespace tamarack::internal
