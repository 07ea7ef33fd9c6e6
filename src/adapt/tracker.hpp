// One group's adaptation. docs/forecasting.md describes the method, and docs/files.md the numbers that it keeps.
#pragma once

#include "adapt/conformal.hpp"
#include "adapt/kalman_bank.hpp"
#include "adapt/mixture.hpp"
#include "adapt/observation.hpp"
#include "adapt/staleness.hpp"

namespace tamarack::internal {

/// A row's place in time. See Horizon.
struct RowTime {
  double time;
  double stamp;
  double cutoff;
};

/// A view of a group's state. A row with a target waits in a ring, until a later row is a horizon past it.
struct Tracker {
  /// The first numbers of the state.
  enum Field : std::uint8_t {
    unit,            ///< of the errors, on the scale of the linear predictor; 0 if the group has no fit
    typical_weight,  ///< of training
    curvature,       ///< the mean weight of a loss that is not a square, over that of one which is
    usual_step,
    horizon_length,  ///< at least one step
    last_time,       ///< of any row with a target
    last_stamp,
    learnt_time,  ///< of the last that the filters took in
    least_target,
    greatest_target,
    first_waiting,
    waiting,
    fields
  };

  /// Those of a row that waits. Its squared errors for Staleness, its gains for the Mixture, and its z follow them.
  enum RowField : std::uint8_t {
    row_time,
    row_stamp,
    row_target,
    row_residual,
    row_precision,
    row_error,
    row_scale,
    row_share,
    row_fields
  };

  static constexpr int filters = KalmanBank::filters;

  double* state;
  double* ring;
  int inputs;  ///< 1 and the terms
  Index capacity;
  double* scratch;

  static constexpr Index state_size(Index inputs) {
    return fields + inputs + ConformalBounds::size + Mixture::size(filters) + Staleness::size(inputs) +
           KalmanBank::size(inputs);
  }
  static constexpr Index row_size(Index inputs) { return row_fields + 1 + Staleness::copies + filters + inputs; }
  static constexpr Index scratch_size(Index inputs) { return (filters + 1) * inputs; }

  /// What makes z of each term's contribution.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double* factors() const { return state + fields; }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION ConformalBounds bounds() const { return {factors() + inputs}; }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Mixture mixture() const {
    return {bounds().values + ConformalBounds::size, filters};
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Staleness staleness() const {
    return {mixture().values + Mixture::size(filters), inputs};
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION KalmanBank bank() const {
    return {staleness().values + Staleness::size(inputs), inputs};
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index waiting_rows() const { return static_cast<Index>(state[waiting]); }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double* waiting_row(Index place) const {
    const Index at = static_cast<Index>(state[first_waiting]) + place;
    return ring + (at < capacity ? at : at - capacity) * row_size(inputs);
  }

  /// Whether the state has gone past a row, so that it may know targets which that row must not.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool has_passed(double time) const {
    return !(time >= state[last_time] && state[unit] > 0);
  }

  KOKKOS_INLINE_FUNCTION static bool is_due(double time, double stamp, const RowTime& now) {
    return time < now.time && stamp <= now.cutoff;
  }

  /// Learns from the waiting rows that are old enough for this one.
  KOKKOS_INLINE_FUNCTION void advance_to(const RowTime& now, const Family& family) const {
    while (waiting_rows() > 0 && is_due(waiting_row(0)[row_time], waiting_row(0)[row_stamp], now)) {
      learn(waiting_row(0), family);
      state[first_waiting] = state[first_waiting] + 1 < static_cast<double>(capacity) ? state[first_waiting] + 1 : 0;
      --state[waiting];
    }
  }

  /// The mixture of the filters, as a level and a slope for each term's contribution, on the linear predictor's scale.
  KOKKOS_INLINE_FUNCTION void find_blend(double* blend) const {
    double weights[filters];
    find_weights(weights);
    for (int i = 0; i < inputs; ++i) blend[i] = dot(weights, bank().state(i), filters) * factors()[i] * state[unit];
  }

  /// What it adds to a row's linear predictor. The terms' contributions are `stride` apart.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double shift_of(const double* terms, Index stride, double* forecasts) const {
    scratch[0] = 1;
    for (int i = 1; i < inputs; ++i) scratch[i] = terms[(i - 1) * stride] * factors()[i];
    double weights[filters];
    find_weights(weights);
    bank().forecast(scratch, forecasts);
    return dot(weights, forecasts, filters) * state[unit];
  }

  /// Of the errors of a row of weight 1, as `scale` in ConformalBounds counts.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double noise(double scale) const {
    return scale * state[unit] * math::sqrt(state[typical_weight]);
  }

  /// What the state's age adds to the errors' standard deviation, in squares, as a multiple of it.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double doubt_at(double time) const {
    const double age = (time - state[learnt_time]) / state[horizon_length] - 1;
    return age > 0 ? math::sqrt(staleness().excess_at(age)) : 0;
  }

  /// A row with a target, right after its `shift_of`.
  struct Outcome {
    double target;
    double weight;
    double linear;  ///< with no shift
    double shift;
    const double* forecasts;
  };

  /// The ring must have room.
  KOKKOS_INLINE_FUNCTION void add(const RowTime& now, const Observer& observer, const Outcome& own) const {
    const double* z = scratch;
    const double mixed = own.shift / state[unit];
    const Slopes slopes = observer.slopes(own.target, own.linear + own.shift);
    const double precision = own.weight * slopes.expected / state[typical_weight];
    const double root = math::sqrt(precision);
    const double full_step = slopes.score / (slopes.expected * state[curvature]);
    const double step = observer.shortened(full_step);
    const double limit = observer.family.reweights() ? infinity : bounds().limit() / root;
    const double pull = precision * clamped(full_step / state[unit], -limit, limit);
    const double error = observer.error(own.target, own.linear + own.shift, slopes) / state[unit] * root;
    if (!is_finite(pull + error + step)) return;

    double* row = waiting_row(waiting_rows());
    row[row_time] = state[last_time] = now.time;
    row[row_stamp] = state[last_stamp] = now.stamp;
    row[row_residual] = mixed + step / state[unit];
    // A shorter step with more weight pulls as hard.
    row[row_precision] = step == full_step ? precision : precision * full_step / step;
    row[row_target] = own.target;
    row[row_error] = error;
    row[row_scale] = bounds().scale();
    double* squares = row + row_fields;
    const double fresh = clamped(error, -bounds().limit(), bounds().limit());
    const auto square = [](double ratio) { return lesser(100.0, ratio * ratio); };
    squares[0] = square(fresh / bounds().scale());
    for (int i = 0; i < Staleness::copies; ++i) {
      const double* copy = copy_at(now.time, i);
      squares[1 + i] = square((fresh + root * (mixed - dot(copy + 2, z, inputs))) / copy[1]);
    }
    double* gains = squares + 1 + Staleness::copies;
    for (int k = 0; k < filters; ++k) gains[k] = pull * (own.forecasts[k] - mixed);
    for (int i = 0; i < inputs; ++i) gains[filters + i] = z[i];
    // The errors within one horizon share their causes, and none is known in time for the others.
    row[row_share] = 1 / ++state[waiting];
  }

 private:
  KOKKOS_INLINE_FUNCTION static double dot(const double* a, const double* b, int count) {
    double sum = 0;
    for (int i = 0; i < count; ++i) sum += a[i] * b[i];
    return sum;
  }

  KOKKOS_INLINE_FUNCTION void find_weights(double* weights) const {
    mixture().find_weights(weights, [](int /*filter*/) { return true; });
  }

  /// One of Staleness's copies, which is taken anew if it is due.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION const double* copy_at(double time, int which) const {
    double* copy = staleness().copy(which);
    if (time - copy[0] >= Staleness::life(which) * state[horizon_length]) {
      double weights[filters];
      find_weights(weights);
      copy[0] = time;
      copy[1] = bounds().scale();
      for (int i = 0; i < inputs; ++i) copy[2 + i] = dot(weights, bank().state(i), filters);
    }
    return copy;
  }

  KOKKOS_INLINE_FUNCTION void learn(const double* row, const Family& family) const {
    constexpr double longest_gap = 1000;
    const double* squares = row + row_fields;
    const double* gains = squares + 1 + Staleness::copies;
    const bool is_first = state[learnt_time] == -infinity;
    bank().walk(is_first ? 1 : lesser(longest_gap, (row[row_time] - state[learnt_time]) / state[usual_step]));
    // Another family bounds a row's pull itself, or needs its rare large ones.
    const double limit = family.reweights() ? infinity : bounds().limit() / math::sqrt(row[row_precision]);
    bank().observe(gains + filters, row[row_residual], row[row_precision], limit, scratch + inputs);
    mixture().learn(gains);
    bounds().learn(row[row_error], row[row_scale], row[row_share]);
    staleness().learn(squares, row[row_share]);
    state[least_target] = lesser(state[least_target], row[row_target]);
    state[greatest_target] = greater(state[greatest_target], row[row_target]);
    state[learnt_time] = row[row_time];
  }
};

}  // namespace tamarack::internal
