#pragma once

#include <string>
#include <vector>

#include "core/index.hpp"

namespace tamarack::internal {

/// N-D arrays seen as a table. Its rows go cell by cell, with the time running fastest, so that each group's are
/// adjacent.
struct ArrayGrid {
  /// A range of each axis.
  using Box = std::vector<Span>;

  struct Axis {
    std::string name;
    Index size = 0;
  };

  [[nodiscard]] Index rows() const;

  /// The axes as the table goes through them, the slowest first.
  [[nodiscard]] std::vector<int> table_order() const;

  /// The few boxes that some rows fill, in the rows' order.
  [[nodiscard]] std::vector<Box> boxes_of(Span rows) const;

  /// The steps through an array of a box's shape, whose axes lie in `order`. One that is not listed has the step 0.
  static std::vector<Index> strides_in(const Box& box, const std::vector<int>& order);

  /// Σ stride × distance from the box's corner, for each point of a box, with the axes gone through in `order`.
  static std::vector<Index> offsets_in(const Box& box, const std::vector<int>& order,
                                       const std::vector<Index>& strides);

  std::vector<Axis> axes;  ///< in the arrays' order
  int time_axis = 0;
};

}  // namespace tamarack::internal
