#pragma once

#include "shard/dataset.hpp"

namespace tamarack::internal {

/// Tables end to end, or grids joined along their time. Dates count in the units of the first, and a column that a part
/// lacks is missing there. Throws if they do not fit together.
Source join_sources(std::vector<Source> parts, const std::vector<ColumnRequest>& requests, const Communicator& ranks);

}  // namespace tamarack::internal
