#pragma once

#include "core/dense.hpp"
#include "design/tile.hpp"

namespace tamarack::internal {

/// A row with more than this share of a direction that nothing fixed has no finite variance.
inline constexpr double unfixed_share = 1e-5;

/// φᵀVφ for each row φ of a tile that is not lean, from the non-zeros alone.
struct TileVariances {
  const Layout& layout;
  const Tile& tile;
  const double* covariance;  ///< V, row-major
  int rows;

  /// `spare` holds the dense slots.
  KOKKOS_FUNCTION void find(const Worker& worker, double* variances, double* spare) const {
    worker.lanes(rows, [=](int row) { variances[row] = 0; });
    for (int t = -1; t < layout.term_count(); ++t) {
      for (int u = -1; u <= t; ++u) {
        const TermLayout left = term(t);
        const TermLayout right = term(u);
        const double copies = t == u ? 1 : 2;
        if (left.shape.is_dense() && right.shape.is_dense()) {
          add_dense(worker, left, right, copies, variances, spare);
        } else {
          add_sparse(worker, left, right, copies, variances, spare);
        }
      }
    }
  }

 private:
  /// The intercept is term -1.
  [[nodiscard]] KOKKOS_FUNCTION TermLayout term(int index) const {
    return index < 0 ? TermLayout{0, 0, 0, 0, Shape::dense(1)} : layout.terms(index);
  }

  [[nodiscard]] KOKKOS_FUNCTION const double* block(const TermLayout& left, const TermLayout& right) const {
    return covariance + Index{left.column} * layout.size + right.column;
  }

  KOKKOS_FUNCTION void add_dense(const Worker& worker, const TermLayout& left, const TermLayout& right, double copies,
                                 double* variances, double* spare) const {
    const auto height = static_cast<int>(left.shape.columns);
    const auto width = static_cast<int>(right.shape.columns);
    const auto stride = static_cast<int>(tile.stride);
    multiply(worker, {block(left, right), height, width, layout.size}, {tile.slot(right.slot), width, rows, stride},
             spare, stride);
    for (int i = 0; i < height; ++i) {
      worker.lanes(rows, [=, values = tile.slot(left.slot + i), sums = spare + i * tile.stride](int row) {
        variances[row] += copies * values[row] * sums[row];
      });
    }
  }

  KOKKOS_FUNCTION void add_sparse(const Worker& worker, const TermLayout& left, const TermLayout& right, double copies,
                                  double* variances, double* sums) const {
    const Nonzeros a = tile.of(left);
    const Nonzeros b = tile.of(right);
    const Index size = layout.size;
    const Index stride = tile.stride;
    for (Index i = 0; i < left.shape.nonzeros(); ++i) {
      const int* lines = a.starts + i / left.shape.width * stride;
      worker.lanes(rows, [=](int row) { sums[row] = 0; });
      for (Index j = 0; j < right.shape.nonzeros(); ++j) {
        const double* corner = block(left, right) + i % left.shape.width * size + j % right.shape.width;
        const int* starts = b.starts + j / right.shape.width * stride;
        const double* values = b.values + j * stride;
        worker.lanes(rows, [=](int row) { sums[row] += values[row] * corner[lines[row] * size + starts[row]]; });
      }
      worker.lanes(
          rows, [=, values = a.values + i * stride](int row) { variances[row] += copies * values[row] * sums[row]; });
    }
  }
};

}  // namespace tamarack::internal
