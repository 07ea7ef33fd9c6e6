#include "cluster/partition.hpp"

#include <cmath>

#include "engine/fixtures.hpp"

namespace tamarack::internal::test {
namespace {

/// Checks that the teams cover everything in order, and returns the slowest one's time.
double longest_time(const std::vector<Index>& sizes, double solve_cost, int ranks) {
  Index group = 0;
  Index rank = 0;
  double longest = 0;
  for (const Team& team : form_teams(sizes, solve_cost, ranks)) {
    EXPECT_EQ(team.groups.begin, std::exchange(group, team.groups.end));
    EXPECT_EQ(team.ranks.begin, std::exchange(rank, team.ranks.end));
    EXPECT_GE(team.ranks.size(), 1);
    double time = 0;
    for (const Index own : list_of(team.groups)) {
      time += static_cast<double>(sizes[own]) / static_cast<double>(team.ranks.size()) + solve_cost;
    }
    longest = std::max(longest, time);
  }
  EXPECT_EQ(group, std::ssize(sizes));
  EXPECT_EQ(rank, ranks);
  return longest;
}

TEST(Partition, SplitsOnlyWhatIsTooLarge) {
  constexpr Index huge = Index{1} << 40;
  EXPECT_LT(longest_time({huge}, 100, 1000), 1.01 * huge / 1000);
  EXPECT_LT(longest_time({50, 900, 50}, 1, 2), 510);

  EXPECT_EQ(form_teams(std::vector<Index>(1000, 60), 20, 7).size(), 7);
  EXPECT_EQ(longest_time({}, 0, 3), 0);
}

TEST(Partition, IsWithinTwiceTheIdealForAnySizes) {
  Draws draws(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<Index> sizes(1 + draws.below(40));
    for (Index& size : sizes) size = 1000 + static_cast<Index>(std::exp(draws.uniform(0, 20)));
    const auto ranks = static_cast<int>(1 + draws.below(30));
    const auto rows = static_cast<double>(std::accumulate(sizes.begin(), sizes.end(), Index{0}));
    EXPECT_LT(longest_time(sizes, 1, ranks), 2.01 * rows / ranks + 40) << round;
  }
}

TEST(Partition, EvenPartsDoNotOverflow) {
  const Span all{0, Index{1} << 62};
  EXPECT_EQ(all.part(999, 1000).end, all.end);
  EXPECT_EQ(all.part(500, 1000).begin, all.end / 2);
}

}  // namespace
}  // namespace tamarack::internal::test
