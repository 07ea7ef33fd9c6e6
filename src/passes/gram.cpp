// A row of Φ has few non-zeros, so its share of the Gram matrix is a few 4 × 4 outer products at places that depend on
// the row. Only products of two dense columns go through a matrix product. Teams come here only where Φ is too
// sparse for panels.
#include "passes/gram.hpp"

#include "core/dense.hpp"
#include "passes/panel_gram.hpp"

namespace tamarack::internal {
namespace {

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

struct GramTask {
  Design design;
  GramOrder order;
  Array<Segment> segments;
  Matrix<double> grams;

  struct Scratch {
    Tile tile;
    Octet* octets;   ///< the dense slots that no piece has, by eight, then row
    Quad* quads;     ///< by piece, then row; zero past a piece's width
    int* positions;  ///< by piece, then row; for teams, by slot
    double* sums;
  };

  [[nodiscard]] KOKKOS_FUNCTION int size() const { return design.layout.size + 1; }
  [[nodiscard]] KOKKOS_FUNCTION int piece_count() const { return static_cast<int>(order.pieces.size()); }

  /// Room for a quad past the last column, and an odd number of cache lines, so that rows spread over cache sets.
  [[nodiscard]] KOKKOS_FUNCTION int sums_stride() const { return round_up(size() + Piece::widest, 16) + 8; }

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    const Index stride = design.layout.stride();
    const Index packed = team_threads == 1 ? stride : 0;
    return {Tile(design.layout, arena), arena.take<Octet>(order.dense_octets * packed),
            arena.take<Quad>(order.wide_pieces * packed),
            arena.take<int>((team_threads == 1 ? piece_count() : design.layout.slots) * stride),
            arena.take<double>(Index{size()} * sums_stride())};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Segment segment = segments(item);
    double* gram = row_of(grams, segment.output);
    const Index stride = sums_stride();
    const int side = gram_side(design.layout.size);
    if (!segment.adds) worker.grid(side, side, [=](int i, int j) { gram[Index{i} * side + j] = 0; });
    worker.grid(size(), static_cast<int>(stride), [=, sums = scratch.sums](int i, int j) { sums[i * stride + j] = 0; });

    // Summing in two levels keeps the rounding error from growing with the number of rows.
    const Index ratio = size() / design.layout.slots;
    const auto rows_per_flush = greater<Index>(8192, 32 * ratio * ratio);
    Index pending = 0;
    design.for_tiles(segment, [&](Index first, int count) {
      design.load_weighted(worker, scratch.tile, segment.group, first, count);
      add_tile(worker, scratch, count);
      pending += count;
      if (pending < rows_per_flush && first + count < segment.positions.end) return;
      flush(worker, scratch.sums, gram);
      pending = 0;
    });
  }

  /// Moves the lower triangle of the sums to both triangles of the Gram matrix.
  KOKKOS_FUNCTION void flush(const Worker& worker, double* sums, double* gram) const {
    constexpr int band = 64;
    const Index stride = sums_stride();
    const Index side = gram_side(design.layout.size);
    const int* columns = order.columns.data();
    for (int left = 0; left < size(); left += band) {
      worker.each(size() - left, [=](int below) {
        const int i = left + below;
        for (int j = left; j <= lesser(i, left + band - 1); ++j) {
          const double total = gram[columns[i] * side + columns[j]] + sums[i * stride + j];
          gram[columns[i] * side + columns[j]] = total;
          gram[columns[j] * side + columns[i]] = total;
          sums[i * stride + j] = 0;
        }
      });
    }
  }

  KOKKOS_FUNCTION void add_tile(const Worker& worker, const Scratch& scratch, int count) const {
    const Tile& tile = scratch.tile;
    const int rows = round_up(count, lane_count);
    add_products(worker, design.layout.dense_slots, rows, tile.slot(0), static_cast<int>(tile.stride), scratch.sums,
                 sums_stride());
    add_sparse(worker, scratch, rows);
  }

#ifdef TAMARACK_TEAM_WORKERS
  /// No two products of one row meet, so a team takes the rows in turn, with a thread for each product.
  KOKKOS_FUNCTION void add_sparse(const Worker& worker, const Scratch& scratch, int rows) const {
    const Tile& tile = scratch.tile;
    const Index stride = tile.stride;
    const int dense = design.layout.dense_slots;
    int* positions = scratch.positions;
    worker.grid(dense, rows, [=](int slot, int row) { positions[slot * stride + row] = slot; });
    worker.grid(piece_count() - order.dense_pieces, rows, [&](int index, int row) {
      const Piece piece = order.pieces(order.dense_pieces + index);
      for (int i = 0; i < piece.width; ++i)
        positions[(piece.slot + i) * stride + row] = piece.position + tile.run(piece.run)[row] + i;
    });
    for (int row = 0; row < rows; ++row) {
      worker.grid(design.layout.slots - dense, design.layout.slots, [&](int sparse, int other) {
        const Index line = positions[(dense + sparse) * stride + row];
        const Index place = positions[other * stride + row];
        if (place <= line)
          scratch.sums[line * sums_stride() + place] += tile.slot(dense + sparse)[row] * tile.slot(other)[row];
      });
    }
  }
#else
  KOKKOS_FORCEINLINE_FUNCTION void add_sparse(const Worker& worker, const Scratch& scratch, int rows) const {
    const Tile& tile = scratch.tile;
    for (int octet = 0; octet < order.dense_octets; ++octet) {
      pack_rows(worker, rows, tile.slot(octet * lane_count), tile.stride,
                lesser(lane_count, design.layout.dense_slots - octet * lane_count),
                scratch.octets + octet * tile.stride);
    }
    for (int piece = 0; piece < piece_count(); ++piece) {
      switch (order.pieces(piece).width) {
        case 1:
          add_piece<1>(worker, scratch, piece, rows);
          break;
        case 2:
          add_piece<2>(worker, scratch, piece, rows);
          break;
        case 3:
          add_piece<3>(worker, scratch, piece, rows);
          break;
        default:
          add_piece<4>(worker, scratch, piece, rows);
      }
    }
  }

  /// Packs a piece by row, then adds its products with itself and with every earlier piece.
  template <int Width>
  KOKKOS_FUNCTION void add_piece(const Worker& worker, const Scratch& scratch, int index, int rows) const {
    const Piece piece = order.pieces(index);
    const Index stride = scratch.tile.stride;
    const double* values = scratch.tile.slot(piece.slot);
    const int* starts = piece.run < 0 ? scratch.tile.zeros : scratch.tile.run(piece.run);
    int* positions = scratch.positions;
    Quad* quads = scratch.quads;
    worker.lanes(rows, [=](int row) { positions[index * stride + row] = piece.position + starts[row]; });
    if (index < order.wide_pieces) pack_rows(worker, rows, values, stride, Width, quads + index * stride);
    if (index < order.dense_pieces) return;

    const int wide = lesser(index + 1, order.wide_pieces);
    const Index sums_stride = this->sums_stride();
    double* sums = scratch.sums;
    const Piece* pieces = order.pieces.data();
    const Octet* octets = scratch.octets;
    const int dense_octets = order.dense_octets;
    const double* slots = scratch.tile.slot(0);
    worker.each(rows, [=](int row) {
      double factors[Width];
      for (int i = 0; i < Width; ++i) factors[i] = values[i * stride + row];
      double* lines = sums + positions[index * stride + row] * sums_stride;
      for (int other = 0; other < dense_octets; ++other) {
        const Octet octet = octets[other * stride + row];
        for (int i = 0; i < Width; ++i) add_scaled(lines + other * lane_count + i * sums_stride, factors[i], octet);
      }
      for (int other = 0; other < wide; ++other) {
        const Quad quad = quads[other * stride + row];
        double* place = lines + positions[other * stride + row];
        for (int i = 0; i < Width; ++i) add_scaled(place + i * sums_stride, factors[i], quad);
      }
      for (int other = wide; other <= index; ++other) {
        Worker::add(lines[positions[other * stride + row]], factors[0] * slots[pieces[other].slot * stride + row]);
      }
    });
  }
#endif
};

void add_pieces(std::vector<Piece>& pieces, int slot, Index width, int run, int position) {
  for (int done = 0; done < width; done += Piece::widest) {
    pieces.push_back(
        {slot + done, static_cast<int>(std::min<Index>(Piece::widest, width - done)), run, position + done});
  }
}

}  // namespace

GramOrder::GramOrder(const ExecutionSpace& space, const Basis& basis, const Layout& layout) {
  const std::vector<TermLayout> terms = lay_out_terms(basis);
  std::vector<Piece> piece_list;
  std::vector<int> column_list{0};
  const auto add_columns = [&](const TermLayout& term) {
    for (int i = 0; i < term.shape.columns; ++i) column_list.push_back(term.column + i);
  };
  const auto add_sparse = [&](bool wide) {
    for (const TermLayout& term : terms) {
      if (term.shape.is_dense() || (term.shape.width > 1) != wide) continue;
      for (int run = 0; run < term.shape.runs; ++run) {
        add_pieces(piece_list, static_cast<int>(term.slot + run * term.shape.width), term.shape.width, term.run + run,
                   static_cast<int>(column_list.size()));
      }
      add_columns(term);
    }
  };
  for (const TermLayout& term : terms) {
    if (term.shape.is_dense()) add_columns(term);
  }
  column_list.push_back(layout.size);
  if (layout.runs > 0) {
    dense_octets = (layout.dense_slots + Piece::widest - 1) / lane_count;
    add_pieces(piece_list, dense_octets * lane_count, layout.dense_slots - dense_octets * lane_count, -1,
               dense_octets * lane_count);
  }
  dense_pieces = static_cast<int>(piece_list.size());
  add_sparse(true);
  wide_pieces = static_cast<int>(piece_list.size());
  add_sparse(false);
  pieces = upload(space, "pieces", piece_list);
  columns = upload(space, "gram_columns", column_list);
}

void accumulate_grams(Workers& workers, const Design& design, const GramOrder& order, const Segments& segments,
                      const Matrix<double>& grams) {
  if constexpr (team_threads > 1) {
    if (suits_panels(design.layout)) return accumulate_panel_grams(workers, design, segments, grams);
  }
  workers.run("gram", segments.size(), GramTask{design, order, segments.on_device(), grams});
  segments.add_extras(workers, grams);
}

}  // namespace tamarack::internal
