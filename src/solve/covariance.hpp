#pragma once

#include "solve/systems.hpp"

namespace tamarack::internal {

/// Writes σ²(ΦᵀWΦ + T·P)⁻¹ of each solved member to its group's row of `covariances`. `sigmas` is by group.
void find_covariances(Workers& workers, const Systems& systems, const Array<double>& sigmas,
                      const Matrix<double>& covariances);

}  // namespace tamarack::internal
