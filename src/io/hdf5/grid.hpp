// Finds the grid that some datasets share, by netCDF's dimensions or else by their shapes, and reads them as columns.
#pragma once

#include "data/column.hpp"
#include "data/grid.hpp"
#include "io/hdf5/input.hpp"
#include "time/time.hpp"

namespace tamarack::internal::hdf5 {

/// A dataset's dimensions, by their scales or labels. One that has neither has no name.
std::vector<ArrayGrid::Axis> dimensions_of(const Object& dataset);

/// Whether netCDF keeps the dataset only to name a dimension.
bool is_bare_dimension(const Object& dataset);

/// Some rows of a 1-D dataset, or their indices if it is such a dimension.
Column read_own_rows(const InputFile& file, const Object& dataset, Span rows);

/// Coordinates as group keys that mean the same in any file. Values that do not tell cells apart give way to indices.
std::optional<Column> coordinates_as_keys(Column coordinates, const TimeUnits& units);

/// The column that tells the cells along an axis apart. It has the axis's name, unless another variable has that.
std::string key_of_axis(const Object& group, const std::string& axis);

/// The grid of the named members and `time`, unless they are plain columns.
std::optional<ArrayGrid> find_grid(const Object& group, const std::vector<std::string>& names, const std::string& time);

/// For each of a dataset's dimensions, the grid's axis, or -1 for one of length 1 that is broadcast.
std::vector<int> axes_of(const ArrayGrid& grid, const Object& dataset, const std::string& name);

/// A dataset or an axis, repeated over the axes that it lacks.
class GridColumn {
 public:
  GridColumn(const InputFile& file, const Object& group, const std::string& name, const ArrayGrid& grid);

  [[nodiscard]] Column read(const InputFile& file, const ArrayGrid& grid, Span rows) const;

  /// Of an axis other than the time.
  [[nodiscard]] const Column& coordinates() const { return coordinates_; }

  /// Whether it only counts along its axis, for lack of coordinates.
  [[nodiscard]] bool is_index() const { return is_index_; }

 private:
  std::vector<int> axes_;
  std::optional<Object> dataset_;
  Column coordinates_;  ///< if there is no dataset to read
  bool is_index_ = false;
};

}  // namespace tamarack::internal::hdf5
