#pragma once

#include <vector>

#include "design/layout.hpp"

namespace tamarack::internal {

struct Design;
class Segments;

/// Up to four adjacent non-zeros of a row: the unit of the sparse products.
struct Piece {
  static constexpr int widest = 4;
  int slot;
  int width;
  int run;       ///< whose start shifts it, or -1 for a dense piece
  int position;  ///< in the sums, before that shift
  int starts;    ///< how many shifts it can have

  // For PairTables.
  int first_start = 0;  ///< among those of all pieces
  int first_block = 0;
};

/// The order of the sums, which suits the kernel: dense columns, then wide runs, then single non-zeros.
struct GramOrder {
  GramOrder() = default;
  GramOrder(const ExecutionSpace& space, const std::vector<TermLayout>& terms, const TileShape& layout);

  Array<Piece> pieces;
  Array<int> columns;    ///< by position: the column of [Φ, y]
  int dense_octets = 0;  ///< the dense slots go by eight, unless they fit in one piece
  int dense_pieces = 0;
  int wide_pieces = 0;  ///< the dense ones included
  int pair_blocks = 0;  ///< of its PairTables; 0 if those would leave the cache
};

/// The side of a stored Gram matrix: D + 1, padded to whole lanes.
KOKKOS_INLINE_FUNCTION int gram_side(int coefficients) { return round_up(coefficients + 1, lane_count); }

/// Writes [Φ, y]ᵀW[Φ, y], in full, to each group's row of `grams`. The rows past the groups hold partial sums.
void accumulate_grams(Workers& workers, const Design& design, const GramOrder& order, const Segments& segments,
                      const Matrix<double>& grams);

}  // namespace tamarack::internal
