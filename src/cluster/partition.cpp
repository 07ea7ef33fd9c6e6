#include "cluster/partition.hpp"

#include <algorithm>
#include <cmath>

namespace tamarack::internal {
namespace {

struct Load {
  double rows = 0;
  double solves = 0;

  /// To finish in the time allowed.
  [[nodiscard]] double ranks_needed(double limit) const {
    if (rows + solves <= limit) return 1;
    return solves < limit ? std::ceil(rows / (limit - solves)) : infinity;
  }
};

/// Fills teams in turn. Empty if the ranks run out.
std::vector<Team> fill_teams(const std::vector<Index>& sizes, double solve_cost, int ranks, double limit) {
  std::vector<Team> teams{{{0, 0}, {0, 1}}};
  Load load;
  for (Index group = 0; group < std::ssize(sizes); ++group) {
    const Load own{static_cast<double>(sizes[group]), sizes[group] > 0 ? solve_cost : 0};
    const Load joined{load.rows + own.rows, load.solves + own.solves};
    const auto members = static_cast<double>(teams.back().ranks.size());
    const double alone = own.ranks_needed(limit);
    const double shared = joined.ranks_needed(limit);
    const bool joins = shared <= members || (alone > 1 && shared < members + alone);
    const Index first = joins ? teams.back().ranks.begin : teams.back().ranks.end;
    const double needed = joins ? std::max(members, shared) : alone;
    if (static_cast<double>(first) + needed > ranks) return {};
    if (!joins) teams.push_back({{group, group}, {}});
    teams.back().groups.end = group + 1;
    teams.back().ranks = {first, first + static_cast<Index>(needed)};
    load = joins ? joined : own;
  }
  return teams;
}

}  // namespace

std::vector<Team> form_teams(const std::vector<Index>& sizes, double solve_cost, int ranks) {
  double total = 0;
  double largest = 0;
  for (const Index rows : sizes) {
    const double own = rows > 0 ? static_cast<double>(rows) + solve_cost : 0;
    total += own;
    largest = std::max(largest, own);
  }
  // Whole groups always fit within the upper limit.
  double lower = total / ranks;
  double upper = 1.000001 * (lower + largest);
  std::vector<Team> teams = fill_teams(sizes, solve_cost, ranks, upper);
  while (upper > 1.002 * lower) {
    const double limit = (lower + upper) / 2;
    std::vector<Team> tighter = fill_teams(sizes, solve_cost, ranks, limit);
    (tighter.empty() ? lower : upper) = limit;
    if (!tighter.empty()) teams = std::move(tighter);
  }
  const Span none{std::ssize(sizes), std::ssize(sizes)};
  for (Index rank = teams.back().ranks.end; rank < ranks; ++rank) teams.push_back({none, {rank, rank + 1}});
  return teams;
}

}  // namespace tamarack::internal
