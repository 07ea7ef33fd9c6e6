// A tile's slots, turned so that a few values of one row are adjacent.
#pragma once

#include "passes/gram.hpp"

namespace tamarack::internal {

template <int Lanes>
struct alignas(sizeof(double) * Lanes) Packed {
  double lane[Lanes];
};
using Quad = Packed<Piece::widest>;
using Octet = Packed<lane_count>;

#ifndef TAMARACK_TEAM_WORKERS
template <int Lanes>
KOKKOS_FORCEINLINE_FUNCTION void add_scaled(double* sums, double factor, const Packed<Lanes>& values) {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops a dependent attribute from an alias
  typedef double Vector __attribute__((vector_size(sizeof(double) * Lanes), aligned(8)));
  *reinterpret_cast<Vector*>(sums) += factor * *reinterpret_cast<const Vector*>(values.lane);
}

/// Calls `body` with a piece's width as a constant.
template <class Body>
KOKKOS_FORCEINLINE_FUNCTION void with_width(int width, const Body& body) {
  if (width == 1) return body(std::integral_constant<int, 1>());
  if (width == 2) return body(std::integral_constant<int, 2>());
  if (width == 3) return body(std::integral_constant<int, 3>());
  body(std::integral_constant<int, Piece::widest>());
}

/// Turns `width` slots of a tile into one pack per row, with zeros after them.
template <int Lanes>
KOKKOS_FORCEINLINE_FUNCTION void pack_rows(const Worker& worker, int rows, const double* values, Index stride,
                                           int width, Packed<Lanes>* packs) {
  worker.lanes(rows, [=](int row) {
    for (int i = 0; i < Lanes; ++i) {
      const double value = values[lesser(i, width - 1) * stride + row];
      packs[row].lane[i] = i < width ? value : 0.0;
    }
  });
}
#endif

}  // namespace tamarack::internal
