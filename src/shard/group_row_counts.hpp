// What all ranks learn of the groups from the key columns alone.
#pragma once

#include "shard/sections.hpp"

namespace tamarack::internal {

GroupKeys discover_keys(const Source& source, const std::vector<std::string>& columns, Spellings spellings,
                        const Communicator& ranks);

struct GroupRowCounts {
  GroupRowCounts(const Source& source, const Sections& sections, const Communicator& ranks);

  /// Each section's first place, were all rows in order; then their number.
  [[nodiscard]] std::vector<Index> starts() const;

  std::vector<Index> sizes;  ///< each section's rows, on all ranks
  std::vector<Index> own;    ///< those in this rank's chunks
  Index without_key = 0;
  Index unknown = 0;
  bool in_order = true;  ///< every row has a group, and the sections follow each other
};

/// Joins every rank's table, and gives all the result. `reduce` may drop rows after each step.
Table merge_tables(const Table& own, const std::function<Table(const Table&)>& reduce, const Communicator& ranks);

}  // namespace tamarack::internal
