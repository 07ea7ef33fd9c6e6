// Algebra on one CPU thread for matrices that stay in its cache, where BLAS and LAPACK spend most of their time on
// packing and on calls. Larger ones are passed on to those.
#pragma once

#include "core/matrix_view.hpp"

namespace tamarack::internal::small_matrices {

/// As in `lapack`, for a length that is a multiple of `lane_count`.
void add_products(int size, int length, const double* panel, int panel_stride, double* sums, int sums_stride);

/// As in `lapack`, where b is not transposed and has a multiple of `lane_count` columns.
void multiply(MatrixView a, MatrixView b, double* result, int stride, bool add);

}  // namespace tamarack::internal::small_matrices
