#pragma once

#include <vector>

#include "core/index.hpp"

namespace tamarack::internal {

/// Adjacent ranks that share a run of groups. Each has an equal part of their rows, and the first one solves.
struct Team {
  Span groups;
  Span ranks;
};

/// What a group costs, in units of one row's work.
struct GroupCost {
  double solve = 0;  ///< whatever its rows
  bool can_split = true;
};

/// Teams of about equal time that cover all groups and all ranks, in order. `sizes` has each group's rows.
/// A team has several ranks only if one of its groups is too large for one rank's share.
std::vector<Team> form_teams(const std::vector<Index>& sizes, const GroupCost& cost, int ranks);

}  // namespace tamarack::internal
