// Two rows whose splines start one column apart update overlapping quads of the sums, and a CPU cannot hand such a
// store on to the next load. So where there are enough rows, each pair of starts has an aligned 4 × 4 block of its own.
#pragma once

#include "passes/gram.hpp"

namespace tamarack::internal {

/// A wide piece has a line of blocks for each of its starts: one for each start of each earlier piece, and one for
/// itself.
struct PairTables {
  static constexpr Index block = Index{Piece::widest} * Piece::widest;

  const GramOrder& order;
  double* blocks;

  /// Adds a piece's products with itself and the earlier ones. `quads` and `starts` are by piece, then row, and each
  /// piece's starts count from its `first_start`.
  void add(int index, int rows, Index stride, const double* quads, const int* starts) const;

  /// Moves to `sums` the blocks that have any of these pieces in them, a bit for each.
  void fold(std::uint64_t pieces, double* sums, Index sums_stride) const;
};

}  // namespace tamarack::internal
