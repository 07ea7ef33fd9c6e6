#pragma once

#include "data/missing_values.hpp"
#include "io/csv/cells.hpp"
#include "io/csv/layout.hpp"

namespace tamarack::internal {

/// How the rows of one file are read.
struct CsvColumns {
  std::string source;  ///< for messages
  CsvLayout layout;
  std::vector<ColumnRequest::Use> uses;  ///< by field
  TextOptions options;
  bool has_decimal_commas = false;   ///< so that a label such as 13,5 is a number too
  std::vector<bool> keeps_blanks{};  ///< by field
  MissingValues listed{};
};

/// Some whole rows of a file, which one thread reads.
struct CsvPiece {
  CsvPiece() = default;
  CsvPiece(const CsvColumns& columns, std::string_view lines, Index first_line, Index line_count);

  Index bytes = 0;
  Table table;
  DecimalMarks marks;
  std::vector<Index> text_cells;     ///< by field: how many were no numbers, in one that is read `as_found`
  std::vector<NumberStyles> styles;  ///< of such a field's numbers
};

}  // namespace tamarack::internal
