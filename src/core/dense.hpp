// Dense products for one worker. A CPU thread hands the large ones to BLAS and keeps the small ones in registers.
#pragma once

#include "core/lapack.hpp"
#include "core/small_matrices.hpp"
#include "core/worker.hpp"

namespace tamarack::internal {

/// From this many rows, a panel must be long for its products to reach their speed.
inline constexpr int blas_panel_size = 40;

/// The lower triangle of `sums` gains panel·panelᵀ. The panel is `size` × `length`, a multiple of `lane_count`.
KOKKOS_INLINE_FUNCTION void add_products([[maybe_unused]] const Worker& worker, int size, int length,
                                         const double* panel, int panel_stride, double* sums, int sums_stride) {
#ifdef TAMARACK_TEAM_WORKERS
  worker.grid(size, size, [=](int i, int j) {
    if (j > i) return;
    double total = 0;
    for (int k = 0; k < length; ++k) total += panel[Index{i} * panel_stride + k] * panel[Index{j} * panel_stride + k];
    sums[Index{i} * sums_stride + j] += total;
  });
#else
  small_matrices::add_products(size, length, panel, panel_stride, sums, sums_stride);
#endif
}

/// Copies the lower triangle to the upper one.
KOKKOS_INLINE_FUNCTION void mirror_lower(const Worker& worker, int size, Index side, double* matrix) {
  worker.each(size, [=](int i) {
    for (int j = 0; j < i; ++j) matrix[j * side + i] = matrix[i * side + j];
  });
}

/// result = lower·vector, for a lower triangle.
KOKKOS_INLINE_FUNCTION void multiply_lower(const Worker& worker, int size, Index side, const double* lower,
                                           const double* vector, double* result) {
#ifdef TAMARACK_TEAM_WORKERS
  worker.each(size, [=](int i) {
    double total = 0;
    for (int j = 0; j <= i; ++j) total += lower[i * side + j] * vector[j];
    result[i] = total;
  });
#else
  for (int i = 0; i < size; ++i)
    result[i] = worker.sum(i + 1, [=, row = lower + i * side](int j) { return row[j] * vector[j]; });
#endif
}

/// result[j] = Σ term(i, lower(i, j)), down each column of a lower triangle.
template <class Term>
KOKKOS_INLINE_FUNCTION void sum_lower_columns(const Worker& worker, int size, Index side, const double* lower,
                                              double* result, const Term& term) {
#ifdef TAMARACK_TEAM_WORKERS
  worker.each(size, [&](int j) {
    double total = 0;
    for (int i = j; i < size; ++i) total += term(i, lower[i * side + j]);
    result[j] = total;
  });
#else
  worker.lanes(size, [=](int j) { result[j] = 0; });
  for (int i = 0; i < size; ++i)
    worker.lanes(i + 1, [=, row = lower + i * side](int j) { result[j] += term(i, row[j]); });
#endif
}

/// result = panel·panelᵀ, in both triangles. Rows are `side` apart, a multiple of `lane_count` that the panel's fill.
KOKKOS_INLINE_FUNCTION void square(const Worker& worker, int size, Index side, const double* panel, double* result) {
  const auto stride = static_cast<int>(side);
  worker.grid(size, stride, [=](int i, int j) { result[i * side + j] = 0; });
  add_products(worker, size, stride, panel, stride, result, stride);
  mirror_lower(worker, size, side, result);
}

/// result = a·b, or with `add` result += a·b.
KOKKOS_INLINE_FUNCTION void multiply(const Worker& worker, MatrixView a, MatrixView b, double* result, int stride,
                                     bool add = false) {
#ifndef TAMARACK_TEAM_WORKERS
  if (Index{a.rows} * a.columns * b.columns >= 4096) return lapack::multiply(a, b, result, stride, add);
  if (b.columns % lane_count == 0 && !b.is_transposed) return small_matrices::multiply(a, b, result, stride, add);
  if (b.columns >= lane_count && !b.is_transposed) {
    if (!add) worker.grid(a.rows, b.columns, [=](int i, int j) { result[Index{i} * stride + j] = 0; });
    for (Index k = 0; k < a.columns; ++k) {
      for (Index i = 0; i < a.rows; ++i) {
        worker.lanes(b.columns,
                     [=, factor = a(i, k)](int j) { result[i * stride + j] += factor * b.data[k * b.stride + j]; });
      }
    }
    return;
  }
#endif
  worker.each(a.rows * b.columns, [=](int entry) {
    const Index i = entry / b.columns;
    const Index j = entry % b.columns;
    double total = add ? result[i * stride + j] : 0;
    for (int k = 0; k < a.columns; ++k) total += a(i, k) * b(k, j);
    result[i * stride + j] = total;
  });
}

}  // namespace tamarack::internal
