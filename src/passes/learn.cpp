#include <map>

#include "core/text.hpp"
#include "passes/group_statistics.hpp"
#include "terms/axis_range.hpp"

namespace tamarack::internal {
namespace {

/// The margins that learn, and what they have seen of one group.
class MarginSamples {
 public:
  MarginSamples() = default;
  explicit MarginSamples(const Basis& basis) : basis_(&basis) {
    for (Index margin = 0; margin < std::ssize(basis.formula().margins); ++margin) {
      if (basis.state_offset(margin) == basis.state_offset(margin + 1)) continue;
      const auto axes = static_cast<std::size_t>(basis.formula().margins[margin].axes);
      samples_.emplace_back(margin, GroupSample{0, std::vector<Values>(axes), std::vector<Values>(axes),
                                                basis.constants().data() + basis.constants_offset(margin)});
    }
  }

  [[nodiscard]] Index rows_seen() const { return rows_seen_; }

  /// With the copy that an effect may sort.
  [[nodiscard]] double bytes() const {
    double total = 0;
    for (const auto& [margin, sample] : samples_)
      total += 32.0 * static_cast<double>(sample.rows * std::ssize(sample.x));
    return total;
  }

  /// Whether any margin needs the rows of this group.
  bool begin(const GroupStatistics& statistics, Index group) {
    bool needs_rows = false;
    for (auto& entry : samples_) {
      const Margin& margin = basis_->formula().margins[entry.first];
      entry.second.is_crowded = statistics.crowded(group, basis_->formula().axes[margin.first_axis].input) != 0;
      needs_rows = needs_rows || reads_rows(entry.first, entry.second);
    }
    return needs_rows;
  }

  void see(const LoadedBlock& block, Index group, const GroupStatistics& statistics) {
    const Span positions = block.positions_of(group);
    std::vector<Index> usable = list_of(positions);
    for (Index& row : usable) row = block.grouping.row(row);
    if (statistics.dropped[group] > 0) std::erase_if(usable, [&](Index row) { return !block.rows.is_usable(row); });
    rows_seen_ += std::ssize(usable);
    for (auto& [index, sample] : samples_) {
      if (!reads_rows(index, sample)) continue;
      const Margin& margin = basis_->formula().margins[index];
      const double edge = margin.extrapolation == Extrapolation::continued ? infinity : 1;
      sample.rows += std::ssize(usable);
      for (int i = 0; i < margin.axes; ++i) {
        const Axis& axis = basis_->formula().axes[margin.first_axis + i];
        const AxisRange range(axis, row_of(statistics.ranges, group));
        const auto x = sample.x[i].insert(sample.x[i].end(), usable.size(), 0.0);
        const auto u = sample.u[i].insert(sample.u[i].end(), usable.size(), 0.0);
        const ColumnView column = block.rows.input(axis.input).view();
        column.visit([&](const auto* values) {
          std::ranges::transform(usable, x, [&](Index row) { return column.decode(values[row]); });
        });
        if (range.half_span() != 0)
          std::transform(x, sample.x[i].end(), u, [=](double own) { return clamped(range.to_unit(own), -edge, edge); });
      }
    }
  }

  void thin() {
    for (auto& entry : samples_) {
      std::visit([&](const auto& effect) { effect.thin(entry.second); }, basis_->formula().margins[entry.first].effect);
    }
  }

  void pack_into(Packer& packer) const {
    for (const auto& [margin, sample] : samples_) {
      packer.put(sample.x);
      packer.put(sample.u);
    }
  }

  void add_packed(Unpacker& unpacker) {
    for (auto& [margin, sample] : samples_) {
      for (std::vector<Values>* by_axis : {&sample.x, &sample.u}) {
        const auto more = unpacker.get<std::vector<Values>>();
        for (std::size_t i = 0; i < more.size(); ++i) std::ranges::copy(more[i], std::back_inserter((*by_axis)[i]));
      }
      sample.rows = std::ssize(sample.x[0]);
    }
  }

  void learn(double* state) const {
    for (const auto& entry : samples_) {
      double* own = state + basis_->state_offset(entry.first);
      std::visit([&](const auto& effect) { effect.learn(entry.second, own); },
                 basis_->formula().margins[entry.first].effect);
    }
  }

 private:
  [[nodiscard]] bool reads_rows(Index margin, const GroupSample& sample) const {
    return std::visit([&](const auto& effect) { return effect.needs_rows(sample); },
                      basis_->formula().margins[margin].effect);
  }

  using Values = std::vector<double>;
  const Basis* basis_ = nullptr;
  std::vector<std::pair<Index, GroupSample>> samples_;  ///< each with its margin
  Index rows_seen_ = 0;
};

}  // namespace

void learn_state(const Basis& basis, Blocks& blocks, const GroupStatistics& statistics, double memory,
                 const HostMatrix<double>& state) {
  if (basis.state_size() == 0) return;
  const Shard& shard = blocks.shard();
  const Communicator& team = shard.team();
  std::map<Index, MarginSamples> unfinished;  // groups with rows in other blocks, or on other ranks
  const auto check_size = [&](Index group, const MarginSamples& seen) {
    require_memory("a tree with quantiles or sp_alpha, which must see all of group " +
                       in_quotes(shard.keys().name(shard.groups().begin + group)) + " at once,",
                   seen.bytes(), memory);
  };
  team.collective_try([&] {
    for (Index number = 0; number < shard.blocks(); ++number) {
      const LoadedBlock& block = blocks.load(number);
      // Only a block's first and last bundles can reach past it.
      for (const Span bundle : {shard.series().around(shard.groups_of(number).begin), shard.last_bundle(number)}) {
        for (const Index group : list_of(bundle)) unfinished.try_emplace(group - shard.groups().begin, basis);
      }
      for_host_items("learn", block.groups.size(), [&](Index item) {
        const Index group = block.groups.begin + item;
        MarginSamples own(basis);
        const auto open = unfinished.find(group);
        MarginSamples& seen = open == unfinished.end() ? own : open->second;
        if (!seen.begin(statistics, group)) return seen.learn(row_of(state, group));
        seen.see(block, group, statistics);
        if (seen.rows_seen() < statistics.totals(group).rows) {
          seen.thin();
          check_size(group, seen);
        } else if (seen.rows_seen() > 0) {
          seen.learn(row_of(state, group));
        }
      });
      std::erase_if(unfinished, [&](const auto& entry) {
        return entry.second.rows_seen() == 0 || entry.second.rows_seen() == statistics.totals(entry.first).rows;
      });
    }
  });
  if (team.size() == 1) return;

  Packer packer;
  for (const auto& [group, seen] : std::exchange(unfinished, {})) {
    if (seen.rows_seen() == 0) continue;
    packer.put(group);
    seen.pack_into(packer);
  }
  Unpacker all(team.gather_all(std::move(packer).finish()));
  team.collective_try([&] {
    while (!all.at_end()) unfinished.try_emplace(all.get<Index>(), basis).first->second.add_packed(all);
    for (auto& [group, seen] : unfinished) {
      seen.begin(statistics, group);
      check_size(group, seen);
      seen.learn(row_of(state, group));
    }
  });
  // A group that one rank has whole is known only there.
  const auto known = [&](Index group) { return !is_missing(state(group, 0)) && !unfinished.contains(group); };
  std::vector<double> rows;
  for (Index group = 0; group < static_cast<Index>(state.extent(0)); ++group) {
    if (!known(group)) continue;
    rows.push_back(static_cast<double>(group));
    rows.insert(rows.end(), row_of(state, group), row_of(state, group + 1));
  }
  rows = team.gather_all(rows);
  for (std::size_t at = 0; at < rows.size(); at += 1 + state.extent(1)) {
    std::copy_n(&rows[at + 1], state.extent(1), row_of(state, static_cast<Index>(rows[at])));
  }
}

}  // namespace tamarack::internal
