// What a target tells the filters, which work on the linear predictor whatever the family.
#pragma once

#include "families/registry.hpp"

namespace tamarack::internal {

/// One group's family.
struct Observer {
  Family family;
  double dispersion;

  /// The target on the scale that the terms were fitted to.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double transformed(double y) const {
    if (family.transform == Transform::none) return y;
    return family.transform == Transform::log ? math::log(y) : math::log1p(y);
  }

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Slopes slopes(double y, double linear) const {
    Slopes found{transformed(y) - linear, 1};
    if (family.reweights())
      Families::visit(family, [&](const auto& own) { found = own.slopes(y, linear, {dispersion, 0}); });
    found.expected = greater(1e-300, found.expected);
    return found;
  }

  /// How the weight of a row goes with its prediction.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double expected_weight(double linear) const {
    return family.link == Link::identity ? 1 : slopes(1, linear).expected;
  }

  /// What intervals are made of: the target less its forecast, taken to the linear predictor along the link's tangent.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double error(double y, double linear, const Slopes& own) const {
    return family.link == Link::identity ? transformed(y) - linear : own.score / own.expected;
  }

  /// A link's tangent overshoots: a count of 100 where 1 was due is 4.6 off, and not 99. This is the shorter step.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double shortened(double step) const {
    if (family.link == Link::identity || (family.link == Link::log && step < 0)) return step;
    return step < 0 ? -math::log1p(-step) : math::log1p(step);
  }
};

}  // namespace tamarack::internal
