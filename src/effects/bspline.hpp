// B-splines on equal intervals of [-1, 1]. Past an edge, the outermost polynomial piece goes on.
#pragma once

#include "core/dual.hpp"

namespace tamarack::internal {

inline constexpr int highest_degree = 15;

/// The degree + 1 splines that are not zero at `offset` into an interval, by the Cox–de Boor recurrence.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void bspline_pieces(int degree, T offset, T* values, Index stride) {
  values[0] = 1.0;
  for (int d = 1; d <= degree; ++d) {
    const double share = 1.0 / d;
    T carried = 0.0;
    for (int j = 0; j < d; ++j) {
      const T lower = share * values[j * stride];
      values[j * stride] = carried + (j + 1.0 - offset) * lower;
      carried = (offset + (d - j - 1.0)) * lower;
    }
    values[d * stride] = carried;
  }
}

/// Writes each row's interval to `starts` and its degree + 1 values, `stride` apart, to `values`.
template <class T>
KOKKOS_INLINE_FUNCTION void evaluate_bsplines(const Worker& worker, int rows, int intervals, int degree, const T* u,
                                              T* values, Index stride, int* starts) {
  const auto locate = [=](int row) {
    const T position = 0.5 * intervals * (u[row] + 1.0);
    const int interval = static_cast<int>(clamped(value_of(position), 0.0, intervals - 1.0));
    starts[row] = interval;
    return position - static_cast<double>(interval);
  };
  if (degree == 3) {
    // With a constant degree the recurrence unrolls, and the loop over rows vectorises.
    worker.lanes(rows, [=](int row) { bspline_pieces(3, locate(row), values + row, stride); });
  } else {
    worker.each(rows, [=](int row) { bspline_pieces(degree, locate(row), values + row, stride); });
  }
}

}  // namespace tamarack::internal
