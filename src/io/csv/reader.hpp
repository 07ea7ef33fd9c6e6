#pragma once

#include <functional>

#include <tamarack/options.hpp>

#include "cluster/communicator.hpp"
#include "data/missing_values.hpp"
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
  std::vector<std::string> columns;     ///< that were read
  std::vector<ColumnRequest> mistaken;  ///< how to read again those that began as numbers and did not go on alike
  std::vector<std::string> numerals;    ///< those that came as text, and are numbers written in one way
  std::vector<std::string> doubtful;    ///< the same, but written in several ways, or with no number at all
};

/// The requested columns of a CSV file, or of standard input for "-". Numbers are doubles, and labels are text.
/// With `all_columns`, the others come `as_found`. What is `listed` is no error, and may yet have to be made missing.
/// Every rank takes part, and an error on any is thrown on all.
CsvContents read_csv(const std::string& path, const std::vector<ColumnRequest>& requests, bool all_columns,
                     const TextOptions& options, const CsvChunks& chunks, const Communicator& ranks,
                     const MissingValues& listed = {});

}  // namespace tamarack::internal
