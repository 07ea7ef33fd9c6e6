#pragma once

#include "terms/effect.hpp"

namespace tamarack::internal {

/// Non-zeros on a tile of rows: `values[slot * stride + row]` and `starts[run * stride + row]`.
template <class T>
struct NonzerosOf {
  T* values;
  int* starts;
};

/// The row-wise Kronecker product. Dense factors need starts of zero.
template <class T>
KOKKOS_INLINE_FUNCTION void multiply_rows(const Worker& worker, int rows, Index stride, NonzerosOf<T> a, Shape left,
                                          NonzerosOf<T> b, Shape right, NonzerosOf<T> out) {
  const int columns = static_cast<int>(right.columns);
  for (Index i = 0; i < left.nonzeros(); ++i) {
    T* products = out.values + i * right.nonzeros() * stride;
    const T* factor = a.values + i * stride;
    worker.grid(static_cast<int>(right.nonzeros()), rows,
                [=](int j, int row) { products[j * stride + row] = factor[row] * b.values[j * stride + row]; });

    const int offset = static_cast<int>(i % left.width);
    if (right.is_dense() && offset > 0) continue;
    const int* first = a.starts + i / left.width * stride;
    int* starts = out.starts + (right.is_dense() ? i / left.width : i * right.runs) * stride;
    worker.grid(static_cast<int>(right.runs), rows, [=](int run, int row) {
      starts[run * stride + row] = (first[row] + offset) * columns + b.starts[run * stride + row];
    });
  }
}

}  // namespace tamarack::internal
