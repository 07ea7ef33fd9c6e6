#pragma once

#include <vector>

#include "core/index.hpp"

namespace tamarack::internal {

/// Adjacent ranks that share a run of groups. Each has an equal part of their rows, and the first one solves.
struct Team {
  Span groups;
  Span ranks;
};

/// Teams of about equal time that cover all groups and all ranks, in order. `sizes` has each group's rows, and
/// a solve costs as much as `solve_cost` rows.
/// A team has several ranks only if one of its groups is too large for one rank's share.
std::vector<Team> form_teams(const std::vector<Index>& sizes, double solve_cost, int ranks);

}  // namespace tamarack::internal
