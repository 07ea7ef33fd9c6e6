#pragma once

#include "core/index.hpp"

namespace tamarack::internal {

/// A row-major matrix in someone else's memory, or its transpose.
struct MatrixView {
  const double* data;
  int rows;
  int columns;
  int stride;  ///< between the rows as they are stored
  bool is_transposed = false;

  [[nodiscard]] constexpr MatrixView transposed() const { return {data, columns, rows, stride, !is_transposed}; }

  constexpr double operator()(Index row, Index column) const {
    return is_transposed ? data[column * stride + row] : data[row * stride + column];
  }
};

}  // namespace tamarack::internal
