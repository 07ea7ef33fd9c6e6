// The ways to solve some groups. Each fills in the rest of those groups' fits, their status included.
#pragma once

#include "design/design.hpp"
#include "model/model.hpp"
#include "solve/plan.hpp"

namespace tamarack {

/// A rank's groups, ready to be solved.
struct Training {
  const ExecutionSpace& space;
  const Basis& basis;
  const Design& design;
  const std::vector<Span>& positions;
  const FitOptions& options;
  const Plan& plan;
};

/// Through Gram matrices, a batch at a time.
void solve_densely(const Training& training, const std::vector<Index>& pending, GroupFits<Kokkos::HostSpace>& fits);

/// By passes over the rows, a group at a time.
void solve_iteratively(const Training& training, const std::vector<Index>& pending, GroupFits<Kokkos::HostSpace>& fits);

}  // namespace tamarack
