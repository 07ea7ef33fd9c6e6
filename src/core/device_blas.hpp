// Dense algebra on many matrices at once, in builds with teams. It goes to the vendor's libraries where the build has
// them. Matrices are row-major and in device memory, and the calls return before the work is done.
#pragma once

#include "core/vendor_blas.hpp"
#include "core/worker.hpp"

namespace tamarack::internal::device_blas {

/// Matrices at even steps.
struct Stack {
  double* data;
  int stride;  ///< between rows
  Index step;  ///< between matrices

  [[nodiscard]] constexpr double& operator()(Index matrix, Index i, Index j) const {
    return data[matrix * step + i * stride + j];
  }
};

/// The lower triangle of each result becomes panel·panelᵀ, for panels of `size` × `length`. The rest of it is spoilt.
void square(Workers& workers, Index count, int size, int length, Stack panels, Stack results,
            bool with_vendor = vendor::exists);

/// For each listed row of `matrices`, A = LLᵀ, replaces the lower triangle by L⁻¹ and leaves the rest alone. Where A is
/// not positive definite, some of the result is not finite. It uses the workers' room.
void invert_cholesky_factors(Workers& workers, const Matrix<double>& matrices, const Array<Index>& members, int size,
                             int stride, bool with_vendor = vendor::exists);

}  // namespace tamarack::internal::device_blas
