#pragma once

#include "io/hdf5/output.hpp"
#include "io/hdf5/table.hpp"

namespace tamarack::internal::hdf5 {

/// Puts a table of results on the named dimension of its input, as netCDF-4.
struct SeriesOutput {
  /// The columns are reserved already. The `copied` ones include the dimension's coordinate, if it has one.
  void describe(const OutputGroup& root, const std::vector<std::string>& copied,
                const std::vector<std::string>& results, Index rows) const;

  const TableReader& source;
  std::string time;
  std::string like;  ///< the array whose units the results get, if the source has it
};

}  // namespace tamarack::internal::hdf5
