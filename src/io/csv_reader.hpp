#pragma once

#include <string>
#include <vector>

#include "table/table.hpp"

namespace tamarack {

/// The requested columns of a CSV file, or of standard input for "-". Numbers are doubles, and labels are text.
Table read_csv(const std::string& path, const std::vector<ColumnRequest>& requests);

}  // namespace tamarack
