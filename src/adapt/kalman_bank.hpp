#pragma once

#include "core/worker.hpp"

namespace tamarack::internal {

/// Kalman filters that all track r ≈ z·β with unit noise, where β is a random walk. They differ in how fast it walks.
/// Each has a SIMD lane, and the first never moves, so that it stands for the model as it was fitted.
struct KalmanBank {
  static constexpr int filters = 8;

  double* values;  ///< β, and then the lower triangle of its covariance, each entry for all filters
  int inputs;      ///< the length of z, which starts with 1

  static constexpr Index size(Index inputs) { return filters * (inputs + inputs * (inputs + 1) / 2); }

  /// Of a step of the level, and of each slope. Thirty on a grid forecast no better than these seven.
  KOKKOS_INLINE_FUNCTION static double step_variance(int input, int filter) {
    constexpr double level[filters] = {0, 1e-4, 1e-3, 1e-2, 0.1, 1, 1, 100};
    constexpr double slope[filters] = {0, 1e-6, 1e-5, 1e-5, 1e-3, 1e-2, 0.1, 1e-2};
    return input == 0 ? level[filter] : slope[filter];
  }

  [[nodiscard]] KOKKOS_INLINE_FUNCTION double* state(int input) const { return values + Index{input} * filters; }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double* covariance(int row, int column) const {
    return values + (inputs + Index{row} * (row + 1) / 2 + column) * filters;
  }

  /// From zeros, to β = 0 with the covariance I.
  KOKKOS_INLINE_FUNCTION void start() const {
    for (int i = 0; i < inputs; ++i)
      Worker::inner(filters, [own = covariance(i, i)](int k) { own[k] = k == 0 ? 0 : 1; });
  }

  KOKKOS_INLINE_FUNCTION void forecast(const double* z, double* forecasts) const {
    double sums[filters] = {};
    for (int i = 0; i < inputs; ++i)
      Worker::inner(filters, [&, own = state(i), x = z[i]](int k) { sums[k] += own[k] * x; });
    Worker::inner(filters, [&](int k) { forecasts[k] = sums[k]; });
  }

  KOKKOS_INLINE_FUNCTION void walk(double steps) const {
    double level[filters];
    double slope[filters];
    for (int k = 0; k < filters; ++k) {
      level[k] = steps * step_variance(0, k);
      slope[k] = steps * step_variance(1, k);
    }
    for (int i = 0; i < inputs; ++i)
      Worker::inner(filters, [own = covariance(i, i), added = i == 0 ? level : slope](int k) { own[k] += added[k]; });
  }

  /// Takes in r, whose noise has the variance 1 / `precision`. An error counts for at most `limit`. `gains` is room for
  /// `filters` numbers per input.
  KOKKOS_INLINE_FUNCTION void observe(const double* z, double r, double precision, double limit, double* gains) const {
    for (int i = 0; i < inputs; ++i) {
      // Each entry below the diagonal serves its row and its column.
      double sums[filters];
      Worker::inner(filters, [&, own = covariance(i, i), x = z[i]](int k) { sums[k] = own[k] * x; });
      for (int j = 0; j < i; ++j) {
        Worker::inner(
            filters, [&, own = covariance(i, j), gain = gains + Index{j} * filters, across = z[j], down = z[i]](int k) {
              sums[k] += own[k] * across;
              gain[k] += own[k] * down;
            });
      }
      Worker::inner(filters, [&, own = gains + Index{i} * filters](int k) { own[k] = sums[k]; });
    }
    double errors[filters];
    double inverses[filters];
    forecast(z, errors);
    KalmanBank{gains, inputs}.forecast(z, inverses);
    Worker::inner(filters, [&](int k) {
      errors[k] = clamped(r - errors[k], -limit, limit);
      inverses[k] = precision / (1 + precision * greater(0.0, inverses[k]));
    });
    for (int i = 0; i < inputs; ++i) {
      double shares[filters];
      Worker::inner(filters, [&, own = state(i), gain = gains + Index{i} * filters](int k) {
        shares[k] = gain[k] * inverses[k];
        own[k] += shares[k] * errors[k];
      });
      for (int j = 0; j <= i; ++j)
        Worker::inner(filters, [&, own = covariance(i, j), gain = gains + Index{j} * filters](int k) {
          own[k] -= shares[k] * gain[k];
        });
    }
  }
};

}  // namespace tamarack::internal
