// What the start of a CSV file tells of the rest: its separator, and which row is the header.
#pragma once

#include <string>
#include <vector>

#include "data/table.hpp"

namespace tamarack::internal {

struct CsvLayout {
  /// `start` is some whole lines. The header is the row with the requested names, or else the one that looks like it.
  CsvLayout(const std::string& source, std::string_view start, const std::vector<ColumnRequest>& requests);

  /// None if it is blank.
  [[nodiscard]] std::vector<std::string> fields_of(std::string_view line) const;

  char separator = ',';
  char line_end = '\n';
  std::size_t header_end = 0;      ///< in bytes
  std::vector<std::string> names;  ///< spelt as requested, where they differ only in spaces and letter case
  std::vector<std::vector<std::string>> first_rows;
  std::vector<std::size_t> row_ends;  ///< of those, in bytes
};

/// Throws an Error that says what a file is, where its first bytes show that it is no CSV.
void require_text(const std::string& source, std::string_view start);

/// Throws an Error that names the line of a byte which is no UTF-8 text.
void require_utf8(const std::string& source, std::string_view lines, char line_end, Index first_line);

}  // namespace tamarack::internal
