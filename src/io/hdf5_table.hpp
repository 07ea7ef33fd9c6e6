#pragma once

#include <string>
#include <vector>

#include "io/hdf5_input.hpp"
#include "table/table.hpp"

namespace tamarack::hdf5 {

/// The requested columns of the table in `group`, which holds one 1-D dataset per column. Each keeps its own type.
Table read_table(const InputFile& file, const Object& group, const std::vector<ColumnRequest>& requests);

}  // namespace tamarack::hdf5
