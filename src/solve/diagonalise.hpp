#pragma once

#include "core/lapack.hpp"
#include "effects/unit_penalty.hpp"

namespace tamarack::internal {

/// A penalty's eigenvalues, and its eigenvectors as rows unless it is diagonal. The values are NaN if it overflows.
lapack::SingularSystem diagonalise(const UnitPenalty& penalty);

}  // namespace tamarack::internal
