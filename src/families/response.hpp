#pragma once

#include "families/family.hpp"

namespace tamarack::internal {

/// From one group's linear predictor to y's own scale.
class Response {
 public:
  /// `smearing` is the mean of e^residual, for a transformed target.
  KOKKOS_INLINE_FUNCTION Response(const Family& family, double smearing, double least_target)
      : family_(family), smearing_(smearing), least_(least_target >= 0 ? 0 : -1) {}

  [[nodiscard]] KOKKOS_INLINE_FUNCTION double mean(double linear) const { return at(linear, smearing_); }

  /// Of a bound, which needs no smearing.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double bound(double linear) const { return at(linear, 1); }

  /// Of the mean, by the linear predictor.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double slope(double linear) const {
    if (family_.link == Link::logit) return mean(linear) * mean(-linear);
    return family_.is_linear() ? 1 : math::exp(linear) * smearing_;
  }

 private:
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double at(double linear, double smearing) const {
    if (family_.is_linear()) return linear;
    if (family_.link == Link::logit) return 1 / (1 + math::exp(-linear));
    if (family_.transform != Transform::log1p) return math::exp(linear) * smearing;
    return greater(math::expm1(linear) * smearing + (smearing - 1), least_);
  }

  Family family_;
  double smearing_;
  double least_;  ///< log1p() is there for targets from 0 up, so what it predicts for those stays so
};

}  // namespace tamarack::internal
