#pragma once

#include <string>
#include <vector>

#include "data/labels.hpp"
#include "data/table.hpp"

namespace tamarack::internal {

/// Names the groups, which are sorted by their keys. With no key there is one group, "all".
struct GroupKeys {
  std::vector<std::string> columns;
  std::vector<Labels> labels;                    ///< per key
  std::vector<std::vector<std::int32_t>> codes;  ///< per key, each group's place in that key's labels

  [[nodiscard]] Index size() const { return codes.empty() ? 1 : std::ssize(codes[0]); }

  /// The keys' labels, joined by commas. Among several, one with a comma or a quote is quoted as in CSV.
  [[nodiscard]] std::string name(Index group) const;
};

/// A flag for each row of a table. An empty one selects all.
using RowSelection = std::vector<bool>;

/// Those whose flag is set.
std::vector<Index> rows_in(const RowSelection& selected);

/// Which rows each group has, in the table's order.
struct Grouping {
  std::vector<Span> groups;  ///< positions in `order`
  HostArray<Index> order;    ///< rows by position; empty when each group's rows are adjacent, so positions are rows
  Index without_key = 0;     ///< rows whose key is missing
  Index unknown = 0;         ///< rows of no known group

  [[nodiscard]] Index row(Index position) const { return order.size() == 0 ? position : order(position); }

  /// Calls `visit(group, row)` for each row of each group.
  template <class Visitor>
  void for_rows(const Visitor& visit) const {
    for (Index group = 0; group < std::ssize(groups); ++group) {
      for (Index position = groups[group].begin; position < groups[group].end; ++position) visit(group, row(position));
    }
  }

  /// The same groups, with only these of their rows. `without_key` and `unknown` stay as they are.
  [[nodiscard]] Grouping only(const RowSelection& selected) const;
};

/// Finds the groups of a table, and names them in `keys`, whose `columns` are given.
Grouping discover_groups(const Table& table, GroupKeys& keys, Spellings spellings = Spellings::apart);

/// One row for each distinct combination of these columns' stored values, none of them missing.
std::vector<Index> first_rows_of_keys(const Table& table, const std::vector<std::string>& columns);

/// Sorts a table's rows into known groups.
Grouping match_groups(const Table& table, const GroupKeys& keys);

}  // namespace tamarack::internal
