#pragma once

#include "design/design.hpp"
#include "model/model.hpp"
#include "solve/plan.hpp"

namespace tamarack {

/// Solves every group whose status in `fits` is `ok`, a batch at a time, and fills in the rest of its fit.
void solve_groups(const ExecutionSpace& space, const Basis& basis, const Design& design,
                  const std::vector<Span>& positions, const FitOptions& options, const Plan& plan,
                  GroupFits<Kokkos::HostSpace>& fits);

}  // namespace tamarack
