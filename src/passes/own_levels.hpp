// Where each store has 20 of 10,000 products, a store needs columns for only those. The rows of Φ are zero in the
// others, and no penalty joins two unordered levels. So all that it lacks have the same prior, and one column serves
// them.
#pragma once

#include "design/blocks.hpp"
#include "terms/basis.hpp"

namespace tamarack::internal {

/// By input and group: the levels of its usable rows, in rising order. An input that keeps all its columns has no
/// lists.
using OwnLevels = std::vector<std::vector<std::vector<int>>>;

/// Finds the categories of which groups lack many levels, and sets their `own_levels`. The blocks must have their
/// levels indexed. Every rank takes part, and an error on any is thrown on all.
OwnLevels find_own_levels(Blocks& blocks, const Formula& formula, std::vector<LevelsAndPeriod>& levels_and_periods);

/// Writes the lists to the categories' part of each group's state.
void list_own_levels(const Basis& basis, const OwnLevels& own_levels, const HostMatrix<double>& state);

}  // namespace tamarack::internal
