#pragma once

#include "design/group_design.hpp"
#include "effects/unit_penalty.hpp"

namespace tamarack::internal {

/// Multiplies a tensor of `outer` × matrix.columns × `inner` values along its middle axis.
Vector multiply_along(const SparseRows& matrix, Index outer, Index inner, const double* tensor);

/// The transpose of a matrix whose rows start in rising order.
SparseRows transpose(const SparseRows& matrix);

SparseRows diagonal_rows(const Vector& diagonal);

double dot(const Vector& a, const Vector& b);

}  // namespace tamarack::internal
