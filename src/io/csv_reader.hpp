#pragma once

#include <functional>
#include <string>
#include <vector>

#include "table/table.hpp"

namespace tamarack::internal {

/// Takes a CSV file's rows in chunks.
struct CsvChunks {
  struct Plan {
    Index rows;
    bool is_wanted;  ///< if not, its cells are not looked at
  };
  std::function<Plan(Index chunk)> plan;

  /// The table's origin tells its first row. Only a file with no rows gives an empty one.
  std::function<void(const Table&)> take;
};

/// What the whole file holds.
struct CsvContents {
  Index rows = 0;
  std::vector<std::string> columns;  ///< that were read
};

/// The requested columns of a CSV file, or of standard input for "-". Numbers are doubles, and labels are text.
CsvContents read_csv(const std::string& path, const std::vector<ColumnRequest>& requests, const CsvChunks& chunks);

}  // namespace tamarack::internal
