#pragma once

#include "data/grouping.hpp"
#include "shard/dataset.hpp"

namespace tamarack::internal {

/// The rows of each group, where a grid's cells are the groups. `group` is given the keys of each cell, so that none
/// need be written out for each time.
std::optional<Grouping> group_cells(const Source& source, const std::vector<std::string>& keys,
                                    const std::function<Grouping(const Table&)>& group);

}  // namespace tamarack::internal
