#pragma once

#include "core/vectors.hpp"
#include "terms/unit_penalty.hpp"

namespace tamarack::internal {

/// SparseRows on the device, to multiply a tensor along one axis.
struct AxisMatrix {
  AxisMatrix(const ExecutionSpace& space, const SparseRows& matrix);

  /// result = this·tensor along the middle axis of `outer` × columns × `inner` values. With a `weight`, result gains
  /// that much of the product.
  void multiply(Workers& workers, Index outer, Index inner, const double* tensor, double* result,
                std::optional<double> weight = {}) const;

  struct Row {
    Index first;  ///< column
    Span values;
  };

  Index rows;
  Index columns;
  Array<Row> layout;
  Array<double> values;
};

/// The transpose of a matrix whose rows start in rising order.
SparseRows transpose(const SparseRows& matrix);

SparseRows diagonal_rows(const std::vector<double>& diagonal);

}  // namespace tamarack::internal
