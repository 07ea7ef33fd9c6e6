#pragma once

#include "families/likelihood.hpp"

namespace tamarack::internal {

/// Squared error up to 1.345 robust scales, and absolute error beyond. The scale is Huber's "proposal 2".
struct Huber : Likelihood {
  static constexpr FamilyTraits traits{
      .name = "huber", .distribution = Distribution::normal, .first_dispersion = 1.6, .dispersion_step = 4};
  static constexpr double bend = 1.345;

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Slopes slopes(double y, double eta, Nuisance nuisance) const {
    const double edge = bend * nuisance.dispersion;
    const double size = math::fabs(y - eta);
    const double outer_weight = nuisance.caution * edge / greater(size, edge);
    return {clamped(y - eta, -edge, edge), size <= edge ? 1 : outer_weight};
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double deviance(double y, double eta, double scale) const {
    const double size = math::fabs(y - eta);
    const double inner = lesser(size, bend * scale);
    return inner * (2 * size - inner);
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Moments moments(double y, double eta, double scale) const {
    constexpr double mean_for_normal_errors = 0.7101645482690484;
    const double inner = lesser(math::fabs(y - eta) / scale, 1 * bend);
    return {inner * inner, mean_for_normal_errors};
  }

  [[nodiscard]] double loss(double y, double eta) const { return math::fabs(y - eta); }
};

}  // namespace tamarack::internal
