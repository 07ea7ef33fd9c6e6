// An order of a group's rows that depends neither on the table's nor on the terms'.
#pragma once

#include "design/blocks.hpp"
#include "terms/basis.hpp"

namespace tamarack::internal {

/// Rows with the same inputs and weight are interchangeable.
struct RowKey {
  std::uint64_t inputs;
  double weight;  ///< 0 if the row is unusable
};

/// One for each of the group's rows in the block.
void add_row_keys(const Basis& basis, const LoadedBlock& block, Index group, std::vector<RowKey>& keys);

/// Each usable row's place, and -1 for the others.
std::vector<Index> canonical_places(const std::vector<RowKey>& keys);

}  // namespace tamarack::internal
