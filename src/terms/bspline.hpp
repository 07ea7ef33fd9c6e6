// B-splines on intervals of [-1, 1]. Past an edge, the outermost polynomial piece goes on.
#pragma once

#include "core/dual.hpp"

namespace tamarack::internal {

inline constexpr int highest_degree = 15;

/// From the `degree` splines of the degree below that are not zero at `offset` into an interval, to those of this one:
/// a step of the Cox–de Boor recurrence.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void raise_degree(int degree, T offset, T* values, Index stride) {
  const double share = 1.0 / degree;
  T carried = 0.0;
  for (int j = 0; j < degree; ++j) {
    const T lower = share * values[j * stride];
    values[j * stride] = carried + (j + 1.0 - offset) * lower;
    carried = (offset + (degree - j - 1.0)) * lower;
  }
  values[degree * stride] = carried;
}

/// The degree + 1 splines that are not zero there.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void bspline_pieces(int degree, T offset, T* values, Index stride) {
  values[0] = 1.0;
  for (int d = 1; d <= degree; ++d) raise_degree(d, offset, values, stride);
}

/// The interval of u, among those between `intervals` + 1 rising knots.
KOKKOS_INLINE_FUNCTION int interval_among(const double* knots, int intervals, double u) {
  int interval = 0;
  for (int length = intervals; length > 1; length -= length / 2)
    interval += knots[interval + length / 2] <= u ? length / 2 : 0;
  return interval;
}

/// The degree + 1 splines that are not zero in an interval. The knots are uneven, and go on for `degree` to each side.
template <class T>
KOKKOS_INLINE_FUNCTION void uneven_pieces(int degree, const double* interval_start, T u, T* values, Index stride) {
  values[0] = 1.0;
  for (int d = 1; d <= degree; ++d) {
    T carried = 0.0;
    for (int j = 0; j < d; ++j) {
      const double left = interval_start[j + 1 - d];
      const double right = interval_start[j + 1];
      const T lower = values[j * stride] / (right - left);
      values[j * stride] = carried + (right - u) * lower;
      carried = (u - left) * lower;
    }
    values[d * stride] = carried;
  }
}

/// On equal intervals. Writes each row's interval to `starts` and its degree + 1 values, `stride` apart, to `values`.
template <class T>
KOKKOS_INLINE_FUNCTION void evaluate_bsplines(const Worker& worker, int rows, int intervals, int degree, const T* u,
                                              T* values, Index stride, int* starts) {
  const auto locate = [=](int row) {
    const T position = 0.5 * intervals * (u[row] + 1.0);
    const int interval = static_cast<int>(clamped(value_of(position), 0.0, intervals - 1.0));
    starts[row] = interval;
    return position - static_cast<double>(interval);
  };
  // Only a loop with none inside it is sure to vectorise, so the low degrees are written out.
  const auto up_to = [&](auto constant) {
    worker.lanes(rows, [=](int row) {
      constexpr int last = decltype(constant)::value;
      const T offset = locate(row);
      T pieces[last + 1];
      pieces[0] = 1.0;
      raise_degree(1, offset, pieces, 1);
      if constexpr (last > 1) raise_degree(2, offset, pieces, 1);
      if constexpr (last > 2) raise_degree(3, offset, pieces, 1);
      for (int j = 0; j <= last; ++j) values[j * stride + row] = pieces[j];
    });
  };
  if (degree == 3) return up_to(std::integral_constant<int, 3>());
  if (degree == 2) return up_to(std::integral_constant<int, 2>());
  if (degree == 1) return up_to(std::integral_constant<int, 1>());
  worker.each(rows, [=](int row) { bspline_pieces(degree, locate(row), values + row, stride); });
}

}  // namespace tamarack::internal
