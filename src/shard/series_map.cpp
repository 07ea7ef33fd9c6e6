#include "shard/series_map.hpp"

#include <algorithm>
#include <map>

namespace tamarack::internal {

std::optional<Step::Kind> calendar_key(const std::string& key, const std::string& time) {
  const Variable variable = Variable::named(key);
  if (variable.column != time || variable.steps.empty() || !variable.steps[0].is_calendar_part()) return std::nullopt;
  return variable.steps[0].kind;
}

SeriesMap::SeriesMap(const GroupKeys& keys, const std::string& time) {
  std::vector<std::size_t> leading;
  std::vector<std::size_t> trailing;
  for (std::size_t key = 0; key < keys.codes.size(); ++key) {
    if (!calendar_key(keys.columns[key], time)) (key == leading.size() ? leading : trailing).push_back(key);
  }
  if (leading.size() + trailing.size() == keys.codes.size()) return;
  std::map<std::vector<std::int32_t>, Index> firsts;  // in this bundle, by the trailing keys
  for (Index group = 0; group < keys.size(); ++group) {
    const auto changes = [&](std::size_t key) { return keys.codes[key][group] != keys.codes[key][group - 1]; };
    if (group == 0 || std::ranges::any_of(leading, changes)) {
      starts_.push_back(group);
      firsts.clear();
    }
    std::vector<std::int32_t> codes(trailing.size());
    std::ranges::transform(trailing, codes.begin(), [&](std::size_t key) { return keys.codes[key][group]; });
    series_.push_back(firsts.try_emplace(std::move(codes), group).first->second);
  }
  starts_.push_back(keys.size());
}

Grouping SeriesMap::members(Span groups) const {
  std::vector<Index> series = list_of(groups);
  for (Index& own : series) own = series_of(own);
  return grouping_of(series, groups);
}

Span SeriesMap::bundles_of(Span groups) const {
  if (!joins_groups()) return groups;
  return {std::ranges::lower_bound(starts_, groups.begin) - starts_.begin(),
          std::ranges::lower_bound(starts_, groups.end) - starts_.begin()};
}

Span SeriesMap::groups_of(Span bundles) const {
  return joins_groups() ? Span{starts_[bundles.begin], starts_[bundles.end]} : bundles;
}

Span SeriesMap::around(Index group) const {
  if (!joins_groups()) return {group, group + 1};
  const auto next = std::ranges::upper_bound(starts_, group);
  return {*(next - 1), *next};
}

Grouping SeriesMap::bundled(Grouping grouping, Index rows) const {
  if (!joins_groups()) return grouping;
  std::vector<Index> bundles(series_.size());
  for (Index bundle = 0; bundle + 1 < std::ssize(starts_); ++bundle)
    std::fill(bundles.begin() + starts_[bundle], bundles.begin() + starts_[bundle + 1], bundle);
  std::vector<Index> owners = owners_of(grouping, rows);
  for (Index& owner : owners) owner = owner < 0 ? owner : bundles[owner];
  Grouping joined = grouping_of(owners, {0, std::ssize(starts_) - 1});
  joined.without_key = grouping.without_key;
  joined.unknown = grouping.unknown;
  return joined;
}

std::vector<Index> owners_of(const Grouping& grouping, Index rows) {
  std::vector<Index> owners(rows, -1);
  grouping.for_rows([&](Index group, Index row) { owners[row] = group; });
  return owners;
}

Grouping grouping_of(const std::vector<Index>& owners, Span groups) {
  std::vector<Index> next(groups.size());
  for (const Index owner : owners) {
    if (groups.holds(owner)) ++next[owner - groups.begin];
  }
  Grouping grouping;
  Index rows = 0;
  for (Index& count : next) {
    grouping.groups.push_back({rows, rows + count});
    rows += std::exchange(count, rows);
  }
  if (rows == std::ssize(owners) && std::ranges::is_sorted(owners)) return grouping;
  grouping.order = allocate<HostArray<Index>>("row_order", rows);
  for (Index row = 0; row < std::ssize(owners); ++row) {
    if (groups.holds(owners[row])) grouping.order(next[owners[row] - groups.begin]++) = row;
  }
  return grouping;
}

}  // namespace tamarack::internal
