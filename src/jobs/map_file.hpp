#pragma once

#include "explain/readout.hpp"
#include "io/hdf5/output.hpp"

namespace tamarack::internal {

/// Estimates on a model's grid, as netCDF-4. A map's axes are its layer's, the keys that --group added, and the grid's.
class MapFile {
 public:
  /// The model has a grid, and must outlive this.
  MapFile(const Model& outline, const std::vector<MapLayer>& layers);

  void lay_out(const hdf5::OutputGroup& root) const;
  void write(const hdf5::RowWriter& writer, Span groups, const Estimates& estimates) const;

  /// Writes NaN to the cells that are no group.
  void fill_gaps(const hdf5::RowWriter& writer) const;

 private:
  enum class Statistic : std::uint8_t { value, se, p };

  struct Map {
    GridVariable variable;  ///< with no values
    Span estimates;
    Statistic statistic;
  };

  /// Shares an equal coordinate if there is one. Where another variable has its name, that gets `owner` before it.
  ArrayGrid::Axis add_coordinate(GridVariable coordinate, const std::string& owner);
  void add_maps(const MapLayer& layer, const std::vector<ArrayGrid::Axis>& cell_axes);
  [[nodiscard]] Index cell_of(Index group) const;

  const Model& outline_;
  std::vector<GridVariable> coordinates_;
  std::vector<Map> maps_;
  std::vector<std::vector<Index>> offsets_;  ///< by key and label, what it adds to a cell's number
  Index cells_ = 1;
};

}  // namespace tamarack::internal
