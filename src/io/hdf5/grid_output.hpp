#pragma once

#include "data/grid.hpp"
#include "io/hdf5/input.hpp"
#include "io/hdf5/output.hpp"

namespace tamarack::internal::hdf5 {

/// Results on the grid of an input file, as netCDF-4.
struct GridOutput {
  /// Copies the coordinates, and reserves an array of doubles for each result.
  void lay_out(const OutputGroup& root, const std::vector<std::string>& results) const;

  /// `values` are those of some rows of the grid's table.
  void write(const RowWriter& writer, Index array, Span rows, const double* values) const;

  const Object& source;  ///< the input's group
  ArrayGrid grid;
  std::string time;
  std::string like;  ///< the array whose units and coordinates the results get, if the source has it
  Span times;        ///< the part of the time axis that is written

  /// Where the grid goes on in other files: all its times, and their units. The source's other variables along the time
  /// axis are then left out.
  std::optional<Column> joined_times{};
  std::string joined_units{};
};

}  // namespace tamarack::internal::hdf5
