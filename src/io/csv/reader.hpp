#pragma once

#include <functional>

#include <tamarack/options.hpp>

#include "cluster/communicator.hpp"
#include "data/table.hpp"

namespace tamarack::internal {

/// Takes a rank's rows of a CSV file in chunks, of about these many rows at most.
struct CsvChunks {
  Index first_rows;
  Index later_rows;

  /// Only a file with no rows gives an empty table, and only on the root.
  std::function<void(const Table&)> take;
};

struct CsvContents {
  std::vector<std::string> columns;   ///< that were read
  std::vector<std::string> mistaken;  ///< those that began as numbers and went on as text, and must be read again
};

/// The requested columns of a CSV file, or of standard input for "-". Numbers are doubles, and labels are text.
/// With `all_columns`, the others come `as_found`. Every rank takes part, and an error on any is thrown on all.
CsvContents read_csv(const std::string& path, const std::vector<ColumnRequest>& requests, bool all_columns,
                     const TextOptions& options, const CsvChunks& chunks, const Communicator& ranks);

}  // namespace tamarack::internal
