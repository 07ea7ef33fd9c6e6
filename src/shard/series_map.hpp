#pragma once

#include "data/grouping.hpp"
#include "formula/variable.hpp"

namespace tamarack::internal {

/// The part of the time column that a group key is, if it is one.
std::optional<Step::Kind> calendar_key(const std::string& key, const std::string& time);

/// Which groups share their history. A series is the groups that differ only in calendar keys, and a bundle the
/// adjacent groups that agree in all keys before the first of those. So a bundle holds whole series.
class SeriesMap {
 public:
  /// Each group is a series and a bundle by itself.
  SeriesMap() = default;
  SeriesMap(const GroupKeys& keys, const std::string& time);

  [[nodiscard]] bool joins_groups() const { return !series_.empty(); }

  /// A series has the number of its first group.
  [[nodiscard]] Index series_of(Index group) const { return joins_groups() ? series_[group] : group; }

  /// The groups of each series among whole bundles. Both count from `groups.begin`, so some series have none.
  [[nodiscard]] Grouping members(Span groups) const;

  /// The bundles that make up these groups, and the reverse.
  [[nodiscard]] Span bundles_of(Span groups) const;
  [[nodiscard]] Span groups_of(Span bundles) const;

  /// The groups of one group's bundle.
  [[nodiscard]] Span around(Index group) const;

  /// A table's grouping by group, as one by bundle.
  [[nodiscard]] Grouping bundled(Grouping grouping, Index rows) const;

 private:
  std::vector<Index> series_;  ///< by group
  std::vector<Index> starts_;  ///< each bundle's first group; then the number of groups
};

/// The group of each of a table's rows, or -1.
std::vector<Index> owners_of(const Grouping& grouping, Index rows);

/// The reverse, for these groups. Rows of others are left out.
Grouping grouping_of(const std::vector<Index>& owners, Span groups);

}  // namespace tamarack::internal
