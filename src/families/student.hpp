#pragma once

#include "families/likelihood.hpp"

namespace tamarack::internal {

/// Errors that follow Student's t, times a scale. The parameter is its degrees of freedom.
struct Student : Likelihood {
  static constexpr FamilyTraits traits{.name = "student",
                                       .distribution = Distribution::student,
                                       .parameter = {4, 0.5, 1e6},
                                       .first_dispersion = 1.6,
                                       .dispersion_step = 4};

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Slopes slopes(double y, double eta, Nuisance nuisance) const {
    const double shrink = 1 / (1 + squared(y - eta, nuisance.dispersion));
    const double safe = (1 + 1 / parameter) * shrink;
    return {safe * (y - eta), safe * greater(2 * shrink - 1, nuisance.caution)};
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double deviance(double y, double eta, double scale) const {
    return (parameter + 1) * scale * scale * logarithm_1p(squared(y - eta, scale));
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Moments moments(double y, double eta, double scale) const {
    const double square = squared(y - eta, scale);
    return {(parameter + 1) * square / (1 + square), 1};
  }

  [[nodiscard]] double loss(double y, double eta) const { return math::fabs(y - eta); }

 private:
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double squared(double residual, double scale) const {
    return residual / scale * (residual / scale) / parameter;
  }
};

}  // namespace tamarack::internal
