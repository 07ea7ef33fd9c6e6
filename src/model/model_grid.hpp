#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/grid.hpp"
#include "data/grouping.hpp"

namespace tamarack::internal {

/// A coordinate, its bounds or a grid mapping.
struct GridVariable {
  /// Of an axis that has its name.
  static GridVariable coordinate(const std::string& name, const Labels& labels);

  std::string name;
  std::vector<ArrayGrid::Axis> axes;
  Column values;
  std::map<std::string, Labels> attributes{};  ///< each is numbers, or one text

  /// Empty unless it has such an attribute.
  [[nodiscard]] std::string text(const std::string& attribute) const;

  /// Its values written out. A missing one is empty.
  [[nodiscard]] std::vector<std::string> texts() const;
};

/// What a model keeps of the grid that it was fitted to, so that it can write maps with no other file.
struct ModelGrid {
  /// An axis other than the time, and the group key that runs along it.
  struct KeyAxis {
    ArrayGrid::Axis axis;
    Index key = 0;
    std::vector<Index> places;  ///< along the axis, for each of the key's labels
    bool has_coordinates = false;
  };

  /// Null if there is none.
  [[nodiscard]] const GridVariable* variable(const std::string& name) const;

  /// The name of the group whose coordinates are nearest to those in `name`. Its other keys stay as they are.
  [[nodiscard]] std::string nearest_cell(const GroupKeys& keys, const std::string& name) const;

  std::vector<KeyAxis> axes;  ///< in the file's order
  std::vector<GridVariable> variables;
  std::map<std::string, std::string> units;  ///< of the formula's columns that had any
  std::string coordinates;                   ///< CF's attributes of a map
  std::string grid_mapping;
};

}  // namespace tamarack::internal
