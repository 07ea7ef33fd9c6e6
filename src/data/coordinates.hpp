// Programs compute and store the coordinates of one grid in ways that round differently.
#pragma once

#include "data/column.hpp"

namespace tamarack::internal {

/// Finds the known coordinate that a value is, but for rounding.
class KnownCoordinates {
 public:
  explicit KnownCoordinates(std::vector<double> known);

  /// The value itself, if there is none.
  [[nodiscard]] double match(double value) const;

 private:
  std::vector<double> known_;  ///< sorted
  double tolerance_ = 0;
};

/// Whether two axes have the same cells, in the same order.
bool same_coordinates(const Column& first, const Column& other);

}  // namespace tamarack::internal
