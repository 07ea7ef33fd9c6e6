#pragma once

#include "terms/bspline.hpp"
#include "terms/effect.hpp"

namespace tamarack::internal {

/// `s(x)`: B-splines on equal intervals, with a difference penalty.
struct Spline : Effect {
  static constexpr const char* name = "s";
  int intervals;
  int degree;
  int difference;

  explicit Spline(Declaration& term)
      : intervals(term.integer("k", 1, most_columns).value_or(10)),
        degree(term.integer("deg", 0, highest_degree).value_or(3)),
        difference(term.integer("p", 0, highest_difference).value_or(2)) {
    term.take_number();
    term.extrapolation = Extrapolation::linear;
  }

  [[nodiscard]] constexpr Shape shape() const { return {intervals + degree, 1, degree + 1}; }

  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& /*context*/) const {
    return difference_penalty(shape().columns, difference);
  }

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    evaluate_bsplines(worker, tile.rows, intervals, degree, tile.input(0), tile.values, tile.stride, tile.starts);
  }
};

}  // namespace tamarack::internal
