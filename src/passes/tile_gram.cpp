// The sparse products on a CPU.
#include "passes/tile_gram.hpp"

#ifndef TAMARACK_TEAM_WORKERS

#include "passes/octet_products.hpp"

namespace tamarack::internal {

/// Packs a piece by row, then adds its products with itself and with every earlier piece.
template <int Width>
void TileGram::add_piece(const Worker& worker, const Scratch& scratch, int index, int rows) const {
  const Piece piece = order.pieces(index);
  const Index stride = scratch.tile.stride;
  const double* values = scratch.tile.slot(piece.slot);
  const int* starts = piece.run < 0 ? scratch.tile.zeros : scratch.tile.run(piece.run);
  int* positions = scratch.positions;
  Quad* quads = scratch.quads;
  const bool is_wide = index < order.wide_pieces;
  const bool has_table = is_wide && scratch.pair_blocks != nullptr;
  worker.lanes(rows, [=](int row) { positions[index * stride + row] = piece.position + starts[row]; });
  if (has_table)
    worker.lanes(rows,
                 [=, all = scratch.starts](int row) { all[index * stride + row] = piece.first_start + starts[row]; });
  if (is_wide) pack_rows(worker, rows, values, stride, Width, quads + index * stride);
  if (index < order.dense_pieces) return;
  if (has_table) return PairTables{order, scratch.pair_blocks}.add(index, rows, stride, quads->lane, scratch.starts);

  const int wide = lesser(index + 1, order.wide_pieces);
  const Index sums_stride = this->sums_stride();
  double* sums = scratch.sums;
  const Piece* pieces = order.pieces.data();
  const double* slots = scratch.tile.slot(0);
  for (int row = 0; row < rows; ++row) {
    double factors[Width];
    for (int i = 0; i < Width; ++i) factors[i] = values[i * stride + row];
    double* lines = sums + positions[index * stride + row] * sums_stride;
    for (int other = 0; other < wide; ++other) {
      const Quad quad = quads[other * stride + row];
      double* place = lines + positions[other * stride + row];
      for (int i = 0; i < Width; ++i) add_scaled(place + i * sums_stride, factors[i], quad);
    }
    for (int other = wide; other <= index; ++other)
      lines[positions[other * stride + row]] += factors[0] * slots[pieces[other].slot * stride + row];
  }
}

void TileGram::add_sparse(const Worker& worker, const Scratch& scratch, int rows) const {
  const Tile& tile = scratch.tile;
  for (int octet = 0; octet < order.dense_octets; ++octet) {
    pack_rows(worker, rows, tile.slot(octet * lane_count), tile.stride,
              lesser(lane_count, shape.dense_slots - octet * lane_count), scratch.octets + octet * tile.stride);
  }
  const OctetProducts products{scratch.octets, order.dense_octets, rows, tile.stride, sums_stride()};
  for (int index = 0; index < piece_count(); ++index) {
    const Piece& piece = order.pieces(index);
    with_width(piece.width, [&](auto width) { add_piece<width()>(worker, scratch, index, rows); });
    if (order.dense_octets > 0)
      products.add(tile.slot(piece.slot), piece.width, tile.run(piece.run), piece.starts,
                   scratch.sums + piece.position * sums_stride());
  }
}

}  // namespace tamarack::internal

#endif
