#pragma once

#include "terms/bspline.hpp"
#include "terms/effect.hpp"

namespace tamarack::internal {

/// `s(x)`: B-splines with a difference penalty, on equal intervals or between quantiles.
struct Spline : Effect {
  static constexpr const char* name = "s";
  enum class Knots : std::uint8_t { automatic, even, quantile };
  /// If some group may have quantile knots: 1 if this one has, and those knots in u, with each end repeated.
  enum State : std::uint8_t { is_uneven_at, knots_at };

  /// `shape=`: the divided differences of this order between its coefficients all have this sign. Then so has the
  /// curve's derivative of that order. The order is 0 with no shape.
  struct Constraint {
    int order = 0;
    int sign = 0;
  };

  int intervals;
  int degree;
  int difference;
  Knots knots;
  Constraint constraint;
  bool is_wide = false;  ///< it has all columns in each row, and goes on past its edges along its trend

  explicit Spline(Declaration& term);

  static int read_intervals(Declaration& term) { return term.integer("k", 1, most_columns).value_or(10); }
  static int read_degree(Declaration& term) { return term.integer("deg", 0, highest_degree).value_or(3); }
  static int read_difference(Declaration& term) { return term.integer("p", 0, highest_difference).value_or(2); }
  static Knots read_knots(Declaration& term) {
    return term.choice<Knots>("knots", {"auto", "even", "quantile"}).value_or(Knots::automatic);
  }

  void bind(const LevelsAndPeriod& found) {
    is_bound_ = true;
    if (knots == Knots::automatic && !found.is_crowded) knots = Knots::even;
  }

  [[nodiscard]] constexpr int columns() const { return intervals + degree; }
  [[nodiscard]] constexpr Shape shape() const { return {columns(), 1, is_wide ? columns() : degree + 1}; }
  [[nodiscard]] constexpr bool penalty_varies() const {
    return knots == Knots::quantile || (is_bound_ && knots == Knots::automatic);
  }
  [[nodiscard]] constexpr Index state_size() const { return penalty_varies() ? knots_at + columns() + degree + 1 : 0; }
  [[nodiscard]] constexpr bool is_uneven(const double* state) const {
    return penalty_varies() && state[is_uneven_at] > 0;
  }

  /// Up to scale and origin, the coefficients of a straight line.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double place(const double* state, int column) const {
    return is_uneven(state) ? mean_knot(state, column, degree > 0 ? 1 : 0) : column;
  }

  /// If it is wide: for each column on even knots, the slope of the straight line that fits it best over [-1, 1].
  [[nodiscard]] std::vector<double> constants() const;
  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& context) const;

  [[nodiscard]] bool needs_rows(const GroupSample& sample) const {
    return knots == Knots::quantile || sample.is_crowded;
  }
  void thin(GroupSample& sample) const;
  void learn(const GroupSample& sample, double* state) const;

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    if (is_wide) return evaluate_wide(worker, tile);
    if (!is_uneven(tile.state))
      return evaluate_bsplines(worker, tile.rows, intervals, degree, tile.input(0), tile.values, tile.stride,
                               tile.starts);
    const double* inner = tile.state + knots_at + degree;
    worker.each(tile.rows, [&](int row) {
      const T u = tile.input(0)[row];
      tile.starts[row] = interval_among(inner, intervals, value_of(u));
      uneven_pieces(degree, inner + tile.starts[row], u, tile.values + row, tile.stride);
    });
  }

 private:
  /// The mean of the knots that a column spans, less `trim` at each end.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double mean_knot(const double* state, int column, int trim) const {
    double total = 0;
    for (int i = column + trim; i <= column + degree + 1 - trim; ++i) total += state[knots_at + i];
    return total / (degree + 2 - 2 * trim);
  }

  /// 3/2 of the integral of u times the column.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double uneven_slope(const double* state, int column) const {
    const double area = (state[knots_at + column + degree + 1] - state[knots_at + column]) / (degree + 1);
    return 1.5 * area * mean_knot(state, column, 0);
  }

  template <class T>
  KOKKOS_FUNCTION void evaluate_wide(const Worker& worker, const EffectTile<T>& tile) const {
    const bool uneven = is_uneven(tile.state);
    const T* u = tile.input(0);
    const auto edge = [=](int row) { return clamped(value_of(u[row]), -1.0, 1.0); };
    for (int column = 0; column < columns(); ++column) {
      const double slope = uneven ? uneven_slope(tile.state, column) : tile.constants[column];
      worker.lanes(tile.rows, [=, out = tile.value(column)](int row) { out[row] = slope * (u[row] - edge(row)); });
    }
    worker.each(tile.rows, [&](int row) {
      double pieces[highest_degree + 1];
      const double position = 0.5 * intervals * (edge(row) + 1);
      const int interval = uneven ? interval_among(tile.state + knots_at + degree, intervals, edge(row))
                                  : static_cast<int>(lesser(position, intervals - 1.0));
      uneven ? uneven_pieces(degree, tile.state + knots_at + degree + interval, edge(row), pieces, 1)
             : bspline_pieces(degree, position - interval, pieces, 1);
      for (int j = 0; j <= degree; ++j) tile.value(interval + j)[row] = tile.value(interval + j)[row] + pieces[j];
    });
  }

  bool is_bound_ = false;
};

}  // namespace tamarack::internal
