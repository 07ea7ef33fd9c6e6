// A wide table has a column for each series. Its long form has a row for each of their cells, row by row.
#pragma once

#include "data/table.hpp"

namespace tamarack::internal {

/// The key that names a wide table's columns.
inline const std::string series_key = "series";

/// Asks for the numbers of the `available` columns that match a shell's `pattern`, but for those that are asked for
/// already. Throws if there are none, unless the pattern is empty.
void request_wide_columns(std::vector<ColumnRequest>& requests, const std::vector<std::string>& available,
                          const std::string& pattern, const std::string& source);

/// The `wanted` columns of the long form, in which `target` has the numbers of all the `series`.
Table long_form(const Table& wide, const std::vector<std::string>& series, const std::string& target,
                const std::vector<std::string>& wanted);

}  // namespace tamarack::internal
