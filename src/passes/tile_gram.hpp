// A row of Φ has few non-zeros, so its share of the Gram matrix is a few 4 × 4 outer products at places that depend on
// the row. Only products of two dense columns go through a matrix product. Teams come here only where Φ is too
// sparse for panels.
#pragma once

#include "core/dense.hpp"
#include "design/design.hpp"
#include "passes/packs.hpp"
#include "passes/pair_tables.hpp"

namespace tamarack::internal {

/// Sums the products of a tile's columns, in a lower triangle whose lines are in a GramOrder.
struct TileGram {
  TileShape shape;
  GramOrder order;
  int side;  ///< of the Gram matrices

  TileGram(const TileShape& tiles, GramOrder own_order, int coefficients)
      : shape(tiles), order(std::move(own_order)), side(gram_side(coefficients)) {}

  struct Scratch {
    Tile tile;
    Octet* octets;   ///< the dense slots, by eight, then row
    Quad* quads;     ///< by piece, then row; zero past a piece's width
    int* positions;  ///< by piece, then row; for teams, by slot
    int* starts;     ///< by piece, then row, for the pair tables
    double* sums;
    double* pair_blocks;  ///< null where the rows are too few for them
  };

  [[nodiscard]] KOKKOS_FUNCTION int size() const { return static_cast<int>(order.columns.size()); }
  [[nodiscard]] KOKKOS_FUNCTION int piece_count() const { return static_cast<int>(order.pieces.size()); }

  /// Room for a quad past the last column, and an odd number of cache lines, so that rows spread over cache sets.
  [[nodiscard]] KOKKOS_FUNCTION int sums_stride() const { return round_up(size() + Piece::widest, 16) + 8; }

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    const Index stride = shape.stride();
    const Index packed = team_threads == 1 ? stride : 0;
    return {Tile(shape, arena),
            arena.take<Octet>(order.dense_octets * packed),
            arena.take<Quad>(order.wide_pieces * packed),
            arena.take<int>((team_threads == 1 ? piece_count() : shape.slots) * stride),
            arena.take<int>(order.wide_pieces * packed),
            arena.take<double>(Index{size()} * sums_stride()),
            arena.take<double>(order.pair_blocks * PairTables::block)};
  }

  /// Clears the sums, and `gram` unless the segment adds to it. Returns the scratch to sum that segment with.
  KOKKOS_FUNCTION Scratch start(const Worker& worker, Scratch scratch, const Segment& segment, double* gram) const {
    const Index stride = sums_stride();
    if (!segment.adds) worker.grid(side, side, [=, length = Index{side}](int i, int j) { gram[i * length + j] = 0; });
    worker.grid(size(), static_cast<int>(stride),
                [sums = scratch.sums, stride](int i, int j) { sums[i * stride + j] = 0; });
    const Index pairs = Index{order.wide_pieces} * order.wide_pieces / 2;
    if (order.pair_blocks == 0 || segment.positions.size() * pairs < Index{10} * order.pair_blocks) {
      scratch.pair_blocks = nullptr;
    } else {
      worker.lanes(order.pair_blocks * static_cast<int>(PairTables::block),
                   [blocks = scratch.pair_blocks](int i) { blocks[i] = 0; });
    }
    return scratch;
  }

  /// Completes the sums of these wide pieces, a bit for each.
  KOKKOS_FUNCTION void fold([[maybe_unused]] const Scratch& scratch, [[maybe_unused]] std::uint64_t pieces) const {
#ifndef TAMARACK_TEAM_WORKERS
    if (scratch.pair_blocks != nullptr)
      PairTables{order, scratch.pair_blocks}.fold(pieces, scratch.sums, sums_stride());
#endif
  }

  /// Leaves the sums clear.
  KOKKOS_FUNCTION void add_rows(const Worker& worker, const Scratch& scratch, const Design& design,
                                const Segment& segment, double* gram) const {
    // Summing in two levels keeps the rounding error from growing with the number of rows.
    const Index ratio = size() / shape.slots;
    // The products of a dense panel have a level of their own, in registers.
    const auto rows_per_flush =
        shape.slots == shape.dense_slots ? Index{1} << 18 : greater<Index>(8192, 32 * ratio * ratio);
    Index pending = 0;
    design.for_tiles(segment, [&](Index first, int count) {
      design.load_weighted(worker, scratch.tile, segment.group, first, count);
      add_tile(worker, scratch, count);
      pending += count;
      if (pending < rows_per_flush && first + count < segment.positions.end) return;
      flush(worker, scratch, gram);
      pending = 0;
    });
  }

  /// Moves the lower triangle of the sums to both triangles of the Gram matrix.
  KOKKOS_FUNCTION void flush(const Worker& worker, const Scratch& scratch, double* gram) const {
    constexpr int band = 64;
    fold(scratch, ~std::uint64_t{0});
    double* sums = scratch.sums;
    const Index stride = sums_stride();
    const Index length = side;
    const int* columns = order.columns.data();
    for (int left = 0; left < size(); left += band) {
      worker.each(size() - left, [=](int below) {
        const int i = left + below;
        for (int j = left; j <= lesser(i, left + band - 1); ++j) {
          const double total = gram[columns[i] * length + columns[j]] + sums[i * stride + j];
          gram[columns[i] * length + columns[j]] = total;
          gram[columns[j] * length + columns[i]] = total;
          sums[i * stride + j] = 0;
        }
      });
    }
  }

  KOKKOS_FUNCTION void add_tile(const Worker& worker, const Scratch& scratch, int count) const {
    const Tile& tile = scratch.tile;
    const int rows = round_up(count, lane_count);
    add_products(worker, shape.dense_slots, rows, tile.slot(0), static_cast<int>(tile.stride), scratch.sums,
                 sums_stride());
    add_sparse(worker, scratch, rows);
  }

#ifdef TAMARACK_TEAM_WORKERS
  /// No two products of one row meet, so a team takes the rows in turn, with a thread for each product.
  KOKKOS_FUNCTION void add_sparse(const Worker& worker, const Scratch& scratch, int rows) const {
    const Tile& tile = scratch.tile;
    const Index stride = tile.stride;
    const int dense = shape.dense_slots;
    int* positions = scratch.positions;
    worker.grid(dense, rows, [=](int slot, int row) { positions[slot * stride + row] = slot; });
    worker.grid(piece_count() - order.dense_pieces, rows, [&](int index, int row) {
      const Piece piece = order.pieces(order.dense_pieces + index);
      for (int i = 0; i < piece.width; ++i)
        positions[(piece.slot + i) * stride + row] = piece.position + tile.run(piece.run)[row] + i;
    });
    for (int row = 0; row < rows; ++row) {
      worker.grid(shape.slots - dense, shape.slots, [&](int sparse, int other) {
        const Index line = positions[(dense + sparse) * stride + row];
        const Index place = positions[other * stride + row];
        if (place <= line)
          scratch.sums[line * sums_stride() + place] += tile.slot(dense + sparse)[row] * tile.slot(other)[row];
      });
    }
  }
#else
  void add_sparse(const Worker& worker, const Scratch& scratch, int rows) const;

  template <int Width>
  void add_piece(const Worker& worker, const Scratch& scratch, int index, int rows) const;
#endif
};

}  // namespace tamarack::internal
