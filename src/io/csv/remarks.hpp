// Rows that are no data: units under the header, and a footer. Where a row may be either, it is data, and so an error.
#pragma once

#include "io/csv/piece.hpp"

namespace tamarack::internal {

/// How many of the layout's first rows have words where the later ones have numbers or dates, and none of those.
std::size_t count_rows_of_units(const CsvColumns& columns);

/// Where the footer starts among a file's last lines, of which the first may not be whole.
std::size_t find_footer(const CsvColumns& columns, std::string_view lines);

}  // namespace tamarack::internal
