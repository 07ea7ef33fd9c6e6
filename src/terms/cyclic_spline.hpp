#pragma once

#include "terms/bspline.hpp"
#include "terms/cycle.hpp"

namespace tamarack::internal {

/// `s(x, period=)`: B-splines on equal intervals of a circle, with differences that go all the way round.
///
/// The columns take the splines from both ends in turn: 0, k - 1, 1, k - 2, and so on. Neighbours on the circle are
/// then at most two columns apart, so a row is one run and the system has a band, as with any spline.
struct CyclicSpline : Effect {
  int intervals;
  int degree;
  int difference;
  double period;

  explicit CyclicSpline(Declaration& term);

  void bind(const LevelsAndPeriod& found) {
    if (is_missing(period)) period = found.period;
  }

  [[nodiscard]] constexpr Shape shape() const { return {intervals, 1, run_of(degree + 1)}; }
  [[nodiscard]] constexpr int temporaries() const { return degree + 2; }
  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& context) const;

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    T* u = tile.temporaries;
    T* pieces = u + tile.stride;
    int* firsts = tile.temporary_starts;
    // Whole periods come off first, so that a large x such as a Unix time keeps its phase.
    worker.lanes(tile.rows, [=, x = tile.input(0), length = period](int row) {
      u[row] = 2.0 * ((x[row] - length * math::floor(value_of(x[row]) / length)) / length) - 1.0;
    });
    evaluate_bsplines(worker, tile.rows, intervals, degree, u, pieces, tile.stride, firsts);
    worker.grid(run_of(degree + 1), tile.rows, [=](int slot, int row) { tile.value(slot)[row] = 0.0; });
    worker.each(tile.rows, [=, own = *this](int row) {
      const int start = tile.starts[row] = own.start_of(firsts[row], own.degree + 1);
      for (int j = 0, spline = firsts[row]; j <= own.degree; ++j, spline = own.next(spline)) {
        T& value = tile.value(own.column_of(spline) - start)[row];
        value = value + pieces[j * tile.stride + row];
      }
    });
  }

 private:
  [[nodiscard]] constexpr int next(int spline) const { return spline + 1 == intervals ? 0 : spline + 1; }
  [[nodiscard]] constexpr int column_of(int spline) const { return lesser(2 * spline, 2 * (intervals - spline) - 1); }

  /// How many adjacent columns hold any `count` neighbours, and where they start for those from `first` on.
  [[nodiscard]] constexpr int run_of(int count) const { return lesser(2 * count - 1, intervals); }
  [[nodiscard]] constexpr int start_of(int first, int count) const {
    if (first + count > intervals) return 0;
    return lesser(lesser(column_of(first), column_of(first + count - 1)), intervals - run_of(count));
  }
};

}  // namespace tamarack::internal
