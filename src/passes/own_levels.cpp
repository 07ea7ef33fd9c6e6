#include "passes/own_levels.hpp"

namespace tamarack::internal {
namespace {

using LevelLists = std::vector<std::vector<int>>;

/// Those whose terms have so many columns that it pays to look.
std::vector<Index> wide_inputs(const Basis& basis) {
  constexpr Index fewest_columns = 64;
  // To look, the host must fetch any columns that are on a GPU.
  constexpr Index fewest_levels = runs_on_cpu ? 4 : 64;
  const Formula& formula = basis.formula();
  std::vector<Index> columns(formula.inputs.size());
  for (const PenaltyBlock& block : basis.penalty_blocks()) {
    const int input = formula.axes[formula.margins[block.margin].first_axis].input;
    if (formula.inputs[input].kind == Input::Kind::level && block.size >= fewest_levels)
      columns[input] += block.columns;
  }
  std::vector<Index> inputs = list_of({0, std::ssize(columns)});
  std::erase_if(inputs, [&](Index input) { return columns[input] < fewest_columns; });
  return inputs;
}

void add_levels(const LoadedBlock& block, Index input, Index levels, LevelLists& lists) {
  const ColumnView column = block.rows.input(input).view();
  const LevelIndex index = block.rows.level_index(input);
  const Index parts = std::min<Index>(host_parts(), block.groups.size());
  for_host_items("own_levels", parts, [&](Index part) {
    std::vector<Index> last_group(levels, -1);
    for (const Index group : list_of(block.groups.part(part, parts))) {
      std::vector<int>& list = lists[group];
      for (const int level : list) last_group[level] = group;
      const Span positions = block.positions_of(group);
      for (Index position = positions.begin; position < positions.end && std::ssize(list) < levels; ++position) {
        const Index row = block.grouping.row(position);
        const double found = index.find(column.value(row));
        if (!(found >= 0 && found < static_cast<double>(levels))) continue;
        const auto level = static_cast<int>(found);
        if (last_group[level] == group || !block.rows.is_usable(row)) continue;
        last_group[level] = group;
        list.push_back(level);
      }
    }
  });
}

void unite_team(LevelLists& lists, const Communicator& team) {
  if (team.size() == 1) return;
  for (Unpacker all(team.gather_all(pack(lists))); !all.at_end();) {
    const auto theirs = all.get<LevelLists>();
    for (std::size_t group = 0; group < lists.size(); ++group)
      lists[group].insert(lists[group].end(), theirs[group].begin(), theirs[group].end());
  }
}

}  // namespace

OwnLevels find_own_levels(Blocks& blocks, const Formula& formula, std::vector<LevelsAndPeriod>& levels_and_periods) {
  const Shard& shard = blocks.shard();
  const Communicator& ranks = shard.ranks();
  OwnLevels own_levels(formula.inputs.size());
  if (shard.keys().size() < 2 || std::ranges::count(formula.inputs, Input::Kind::level, &Input::kind) == 0)
    return own_levels;
  std::vector<Index> inputs;
  ranks.collective_try([&] {
    inputs = wide_inputs({formula, levels_and_periods});
    for (const Index input : inputs) own_levels[input].resize(shard.groups().size());
    for (Index block = 0; !inputs.empty() && block < shard.blocks(); ++block) {
      for (const Index input : inputs)
        add_levels(blocks.load(block), input, levels_and_periods[input].levels.size(), own_levels[input]);
    }
  });
  for (const Index input : inputs) {
    LevelLists& lists = own_levels[input];
    LevelsAndPeriod& found = levels_and_periods[input];
    unite_team(lists, shard.team());
    Index most = 0;
    Index surplus = 0;  // of the levels that groups have, over twice those that they lack
    for (std::vector<int>& list : lists) {
      std::ranges::sort(list);
      drop_repeats(list);
      most = std::max<Index>(most, std::ssize(list));
      if (!list.empty() && shard.team().is_root()) surplus += 3 * std::ssize(list) - 2 * found.levels.size();
    }
    if (ranks.sum(surplus) < 0) {
      found.own_levels = found.listed_levels = static_cast<int>(ranks.greatest(static_cast<double>(most)));
    } else {
      lists = {};
    }
  }
  return own_levels;
}

void list_own_levels(const Basis& basis, const OwnLevels& own_levels, const HostMatrix<double>& state) {
  const Formula& formula = basis.formula();
  for (Index margin = 0; basis.has_own_levels() && margin < std::ssize(formula.margins); ++margin) {
    const LevelLists& lists = own_levels[formula.axes[formula.margins[margin].first_axis].input];
    for (Index group = 0; group < std::ssize(lists); ++group) {
      double* own = row_of(state, group);
      std::fill(std::ranges::copy(lists[group], own + basis.state_offset(margin)).out,
                own + basis.state_offset(margin + 1), Category::no_level);
    }
  }
}

}  // namespace tamarack::internal
