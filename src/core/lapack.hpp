// The seam to BLAS and LAPACK, for large matrices in host memory. All matrices here are row-major.
#pragma once

#include <vector>

#include "core/index.hpp"

namespace tamarack::lapack {

/// The lower triangle of `sums` gains panel·panelᵀ, for a panel of `size` × `length`.
void add_products(int size, int length, const double* panel, int panel_stride, double* sums, int sums_stride);

/// result = A·B or Aᵀ·B, for a square A and matrices of `size` × `columns`, with rows `stride` apart.
void multiply(bool transpose, int size, int columns, const double* square, const double* matrix, double* result,
              int stride);

/// Replaces the lower triangle of A = LLᵀ by L⁻¹. False if A is not positive definite.
bool invert_cholesky_factor(int size, double* matrix, int stride);

struct SingularSystem {
  std::vector<double> values;   ///< one per column, largest first
  std::vector<double> vectors;  ///< the right singular vectors, as rows
};

SingularSystem singular_system(int rows, int columns, std::vector<double> matrix);

}  // namespace tamarack::lapack
