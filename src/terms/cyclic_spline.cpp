#include "terms/cyclic_spline.hpp"

#include <algorithm>

#include "terms/spline.hpp"

namespace tamarack::internal {

CyclicSpline::CyclicSpline(Declaration& term)
    : intervals(Spline::read_intervals(term)),
      degree(Spline::read_degree(term)),
      difference(Spline::read_difference(term)),
      period(take_cycle(term)) {
  if (Spline::read_knots(term) == Spline::Knots::quantile) term.reject("knots", "a cyclic spline has even knots");
  if (term.text("shape")) term.reject("shape", "a cyclic spline with a shape= could only be flat");
}

UnitPenalty CyclicSpline::penalty(const PenaltyContext& /*context*/) const {
  if (difference == 0) return ridge_penalty(intervals);
  if (intervals == 1) return no_penalty(1);
  const std::vector<double> weights = difference_weights(difference);
  SparseRows differences{intervals, {}};
  for (int first = 0; first < intervals; ++first) {
    SparseRow& row = differences.rows.emplace_back(
        SparseRow{start_of(first, difference + 1), std::vector<double>(run_of(difference + 1))});
    for (int j = 0, spline = first; j <= difference; ++j, spline = next(spline))
      row.values[column_of(spline) - row.first] += weights[j];
  }
  std::ranges::stable_sort(differences.rows, {}, &SparseRow::first);
  return {intervals, {}, {{1, {std::move(differences)}}}, 1, difference};
}

}  // namespace tamarack::internal
