// Compares a term's columns with a plain definition.
#pragma once

#include "engine/fixtures.hpp"

namespace tamarack::internal::test {

/// A row of a design without its intercept.
inline Values columns_of(const Explanation& full, Index row) {
  return {row_of(full.design, row) + 1, row_of(full.design, row + 1)};
}

inline Values penalty_diagonal(const Explanation& full) {
  return generate(std::ssize(full.coefficients) - 1, [&](Index i) { return full.penalty(i + 1, i + 1); });
}

/// A term at ap=0, trained where x spans [0, 4], at the given values of u = x/2 - 1.
inline Explanation explain_at(const std::string& term, const Values& u) {
  const Model model = fit(Data{{"x", evenly(9, 0, 4)}, {"y", evenly(9, 1, 2)}}, "y ~ " + term, with_ap(0));
  return explain(model, {{"x", generate(std::ssize(u), [&](Index i) { return 2 * u[i] + 2; })}});
}

inline void expect_columns(const std::string& term, const Values& u, const std::function<Values(double)>& definition,
                           double tolerance = 1e-12) {
  const Explanation full = explain_at(term, u);
  for (Index row = 0; row < std::ssize(u); ++row) {
    EXPECT_LT(distance(columns_of(full, row), definition(u[row])), tolerance) << term << " at u = " << u[row];
  }
}

}  // namespace tamarack::internal::test
