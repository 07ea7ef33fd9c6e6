// The seam to BLAS and LAPACK, for large matrices in host memory. All matrices here are row-major.
#pragma once

#include <vector>

#include "core/matrix_view.hpp"

namespace tamarack::internal::lapack {

/// The lower triangle of `sums` gains panel·panelᵀ, for a panel of `size` × `length`.
void add_products(int size, int length, const double* panel, int panel_stride, double* sums, int sums_stride);

/// result = a·b, or with `add` result += a·b.
void multiply(MatrixView a, MatrixView b, double* result, int stride, bool add);

/// Factors a band matrix in place. Row i holds column i from the diagonal down. False if it is not positive definite.
bool factor_banded(int size, int bandwidth, double* band);

/// Replaces the lower triangle of A = LLᵀ by L⁻¹. False if A is not positive definite.
bool invert_cholesky_factor(int size, double* matrix, int stride);

/// A = LQ for a matrix with fewer rows than columns, where Q is square and orthogonal.
class LqFactors {
 public:
  LqFactors() = default;
  /// L replaces the lower triangle. The rest of the matrix then holds Q, and must outlive this.
  LqFactors(int rows, int columns, double* matrix, int stride);

  /// Multiplies `count` rows by Q, or by Qᵀ, from the right.
  void rotate(int count, double* rows, int stride, bool transposed) const;

 private:
  MatrixView reflections_{};
  int block_ = 0;
  std::vector<double> triangles_;  ///< that join each block of reflections
};

struct SingularSystem {
  std::vector<double> values;   ///< one per column, largest first
  std::vector<double> vectors;  ///< the right singular vectors, as rows
};

SingularSystem singular_system(int rows, int columns, std::vector<double> matrix);

/// The eigenvalues and vectors of a symmetric matrix, in the same form. The values are NaN if the matrix is not finite.
SingularSystem symmetric_system(int size, std::vector<double> matrix);

/// In rising order. The last entry of `beside` is not used.
std::vector<double> tridiagonal_eigenvalues(std::vector<double> diagonal, std::vector<double> beside);

}  // namespace tamarack::internal::lapack
