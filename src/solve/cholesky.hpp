#pragma once

#include "core/worker.hpp"

namespace tamarack::internal {

/// For each listed row of `matrices`, a `size` × `size` matrix A = LLᵀ with rows `stride` apart, replaces the lower
/// triangle by L⁻¹. Where A is not positive definite, some of the result is not finite.
void invert_cholesky_factors(Workers& workers, const Matrix<double>& matrices, const Array<Index>& members, int size,
                             int stride);

}  // namespace tamarack::internal
