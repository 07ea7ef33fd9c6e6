#pragma once

#include "model/routes.hpp"

namespace tamarack::internal {

/// As `Passes::grams`, but a group that takes long is summed in steps, which a later run can go on from.
void sum_grams(const Training& training, const HostFits& fits, Workers& workers, const std::vector<Index>& groups,
               const Matrix<double>& grams);

}  // namespace tamarack::internal
