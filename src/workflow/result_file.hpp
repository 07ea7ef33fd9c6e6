#pragma once

#include "io/root_output.hpp"
#include "shard/row_results.hpp"

namespace tamarack::internal {

/// What goes in a file of results: some of the source's columns as they came, and then the results.
struct ResultFile {
  const Source& source;
  std::vector<std::string> copied;
  const RowResults& results;
  std::vector<std::string> names;  ///< of the results

  /// The ranks' rows pass through the root, in order.
  void write_csv(const RootOutput& output) const;

  /// With `infer_types`, copied text that is all plain numbers becomes numbers.
  void write_hdf5(const RootOutput& output, bool infer_types) const;
};

}  // namespace tamarack::internal
