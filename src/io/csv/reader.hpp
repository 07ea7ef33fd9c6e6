#pragma once

#include <functional>

#include <tamarack/options.hpp>

#include "cluster/communicator.hpp"
#include "data/missing_values.hpp"
#include "io/csv/contents.hpp"

namespace tamarack::internal {

/// Takes a rank's rows of a CSV file in chunks, of about these many rows at most: fewer where `wide` makes several
/// rows of each, or where all of very many columns are read.
struct CsvChunks {
  Index first_rows;
  Index later_rows;

  /// Only a file with no rows gives an empty table, and only on the root.
  std::function<void(const Table&)> take;
};

/// The requested columns of a CSV file, or of standard input for "-". Numbers are doubles, and labels are text.
/// With `all_columns`, the others come `as_found`, and those that `wide` matches as numbers. What is `listed` is no
/// error, and may yet have to be made missing. Every rank takes part, and an error on any is thrown on all.
CsvContents read_csv(const std::string& path, const std::vector<ColumnRequest>& requests, bool all_columns,
                     const TextOptions& options, const CsvChunks& chunks, const Communicator& ranks,
                     const MissingValues& listed = {});

}  // namespace tamarack::internal
