#pragma once

#include "model/results.hpp"
#include "solve/solver.hpp"

namespace tamarack::internal {

/// Fills in what only the residuals of a Gaussian batch can tell, once it is recorded: `smearing`, and with `advises`
/// the `advice`. It makes a pass over only those groups that need one.
void check_residuals(const SolveContext& context, const std::vector<Index>& batch, bool advises, const HostFits& fits);

}  // namespace tamarack::internal
