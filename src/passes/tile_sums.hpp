// Sums over one group's tiles, for solvers that never store a Gram matrix.
#pragma once

#include <vector>

#include "design/design.hpp"

namespace tamarack::internal {

using Vector = std::vector<double>;

/// One term's rows of a tall matrix V: `count` columns from `first` on, row-major from `values` on.
struct PartView {
  int term;
  int first;
  int count;
  Index values;
};

/// Where the product of two of a term's non-zeros is summed, relative to the place of the row's first column.
struct NonzeroPair {
  int left;
  int right;
  Index place;
};

/// G is ΦᵀWΦ.
struct TileSum {
  enum class Kind : std::uint8_t {
    moments,       ///< [ΦᵀW1, ΦᵀWy, diag G, yᵀWy]
    root_moments,  ///< ΦᵀW^½·values, with one value per position
    sketch,        ///< G·V, laid out as `values` is
    project,       ///< VᵀGV, where V's first column is the intercept alone
    pairs          ///< a term's own block of G
  };

  struct Shape {
    Kind kind;
    Index size;     ///< of the sum
    int width = 0;  ///< V's columns, or the pair sums per column of the term
    int term = 0;
    Index first_position = 0;
    Index every = 1;  ///< the sum takes one row in this many
  };

  Shape shape;
  std::vector<PartView> parts{};
  std::vector<NonzeroPair> pairs{};
  Vector values{};
};

/// Writes the sum to the first row of `sums`.
void sum_tiles(Workers& workers, const Design& design, const Segments& segments, const TileSum& sum,
               const Matrix<double>& sums);

}  // namespace tamarack::internal
