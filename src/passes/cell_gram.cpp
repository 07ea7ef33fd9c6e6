// Gram matrices cell by cell. See cell_plan.hpp.
#ifndef TAMARACK_TEAM_WORKERS

#include "passes/row_cells.hpp"
#include "passes/tile_gram.hpp"

namespace tamarack::internal {
namespace {

/// In one cell, a column of the whole design is this multiple of one of the narrow design.
struct CellEntry {
  int column;
  int source;  ///< a column of the narrow design, and later the place of that among the moving ones
  double factor;
};

struct CellGramTask {
  Design design;
  const CellPlan& plan;
  TileGram plain;
  TileGram narrow;
  Array<Segment> segments;
  Matrix<double> grams;

  struct Scratch {
    TileGram::Scratch plain;
    TileGram::Scratch narrow;
    Tile fixed;
    RowCells cells;
    CellEntry* entries;
    double* moved;   ///< one cell's products of each moving position with every position
    double* spread;  ///< all cells' products of each of the plan's columns with every position, and then with those
  };

  [[nodiscard]] int moved_stride() const { return round_up(narrow.size(), lane_count); }
  [[nodiscard]] Index spread_stride() const { return moved_stride() + round_up(std::ssize(plan.columns), lane_count); }

  Scratch scratch(Arena& arena) const {
    return {plain.scratch(arena),
            narrow.scratch(arena),
            Tile(plan.fixed, arena),
            RowCells(plan, arena),
            arena.take<CellEntry>(plan.most_entries),
            arena.take<double>(std::ssize(plan.moving) * moved_stride()),
            arena.take<double>(std::ssize(plan.columns) * spread_stride())};
  }

  void operator()(const Worker& worker, Scratch scratch, Index item) const {
    Segment segment = segments(item);
    double* gram = row_of(grams, segment.output);
    scratch.narrow = narrow.start(worker, scratch.narrow, segment, gram);
    segment.adds = true;
    if (segment.positions.size() == 0) return;
    Design fixed = design;
    fixed.layout = plan.fixed;
    for (const Span& positions : cut_evenly(segment.positions, plan.rows)) {
      segment.positions = positions;
      if (scratch.cells.find(worker, fixed, scratch.fixed, segment.group, positions)) {
        add_cells(worker, scratch, segment, gram);
      } else {
        plain.add_rows(worker, plain.start(worker, scratch.plain, segment, gram), design, segment, gram);
      }
    }
  }

  void add_cells(const Worker& worker, const Scratch& scratch, const Segment& segment, double* gram) const {
    const RowCells& cells = scratch.cells;
    const Index group = segment.group;
    Design within = design;
    within.layout = plan.narrow;
    within.source = cells.copy(worker, design.source, segment.positions);
    Design fixed = design;
    fixed.layout = plan.fixed;
    fixed.source.order = cells.first_rows();
    std::fill_n(scratch.spread, std::ssize(plan.columns) * spread_stride(), 0.0);
    for (int cell = 0; cell < cells.size(); ++cell) {
      const int row = cell % plan.fixed.tile_rows;
      if (row == 0) fixed.load(worker, scratch.fixed, group, cell, lesser(plan.fixed.tile_rows, cells.size() - cell));
      // All the cell's rows lack that value.
      if (plan.keys != 0 && scratch.fixed.faults[row] != Fault::none) continue;
      within.for_tiles({group, 0, 0, cells.positions_of(cell), true}, [&](Index first, int count) {
        within.load_weighted(worker, scratch.narrow.tile, group, first, count);
        narrow.add_tile(worker, scratch.narrow, count);
      });
      // A value that no usable row has can be so far out that its factors overflow.
      if (scratch.narrow.sums[0] == 0) continue;
      take_moving(scratch);
      spread_cell(worker, scratch, list_entries(scratch, row));
    }
    narrow.flush(worker, scratch.narrow, gram);
    flush_spread(scratch, gram);
  }

  /// Moves the moving positions' products out of the sums. The others' go on from cell to cell.
  void take_moving(const Scratch& scratch) const {
    const Index stride = narrow.sums_stride();
    const int size = narrow.size();
    double* sums = scratch.narrow.sums;
    double* line = scratch.moved;
    narrow.fold(scratch.narrow, plan.moving_pieces);
    for (const int own : plan.moving) {
      std::copy_n(sums + own * stride, own, line);
      for (int other = own; other < size; ++other) line[other] = sums[other * stride + own];
      line += moved_stride();
    }
    for (const int own : plan.moving) {
      std::fill_n(sums + own * stride, own, 0.0);
      for (int other = own; other < size; ++other) sums[other * stride + own] = 0;
    }
  }

  /// Those of the cell in this row of the fixed tile, in rising order.
  [[nodiscard]] std::span<const CellEntry> list_entries(const Scratch& scratch, int row) const {
    CellEntry* end = scratch.entries;
    *end++ = {0, 0, 1};
    for (const CellPlan::Term& term : plan.terms) {
      const int count =
          plan.keys == 0 ? list_nonzeros(scratch.fixed, row, end) : list_products(scratch.fixed, row, term, end);
      for (const CellEntry* last = end + count; end != last; ++end)
        *end = {term.whole.column + end->column, plan.moving_places[term.narrow_column + end->source], end->factor};
    }
    return {scratch.entries, end};
  }

  [[nodiscard]] static int column_of(const Tile& tile, const TermLayout& term, int nonzero, int row) {
    return tile.of(term).starts[nonzero / term.shape.width * tile.stride + row] +
           static_cast<int>(nonzero % term.shape.width);
  }

  int list_nonzeros(const Tile& tile, int row, CellEntry* entries) const {
    const TermLayout& term = plan.fixed.terms(0);
    for (int i = 0; i < term.shape.nonzeros(); ++i) entries[i] = {column_of(tile, term, i, row), i, 1};
    return static_cast<int>(term.shape.nonzeros());
  }

  /// The Kronecker product of the fixed margins' non-zeros and the other margins' columns, built in place.
  int list_products(const Tile& tile, int row, const CellPlan::Term& term, CellEntry* entries) const {
    int count = 1;
    entries[0] = {0, 0, 1};
    for (int margin = 0; margin < term.whole.margins; ++margin) {
      const Shape shape = design.layout.margins(term.whole.first_margin + margin).shape;
      const auto size = static_cast<int>(shape.columns);
      const bool varies = term.fixed[margin] < 0;
      const int copies = varies ? size : static_cast<int>(shape.nonzeros());
      for (int i = count - 1; i >= 0; --i) {
        const CellEntry before = entries[i];
        for (int j = 0; j < copies; ++j) {
          if (varies) {
            entries[i * copies + j] = {before.column * size + j, before.source * size + j, before.factor};
          } else {
            const TermLayout& own = plan.fixed.terms(term.fixed[margin]);
            entries[i * copies + j] = {before.column * size + column_of(tile, own, j, row), before.source,
                                       before.factor * tile.slot(own.slot + j)[row]};
          }
        }
      }
      count *= copies;
    }
    return count;
  }

  void spread_cell(const Worker& worker, const Scratch& scratch, std::span<const CellEntry> entries) const {
    const int* positions = plan.moving.data();
    const int* places = plan.column_places.data();
    for (const CellEntry& entry : entries) {
      const double* moved = scratch.moved + Index{entry.source} * moved_stride();
      double* line = scratch.spread + places[entry.column] * spread_stride();
      const double factor = entry.factor;
      worker.lanes(narrow.size(), [=](int i) { line[i] += factor * moved[i]; });
      line += moved_stride();
      for (const CellEntry* other = entries.data(); other <= &entry; ++other)
        line[places[other->column]] += factor * moved[positions[other->source]] * other->factor;
    }
  }

  void flush_spread(const Scratch& scratch, double* gram) const {
    const Index side = narrow.side;
    const auto add = [=](Index i, Index j, double value) { gram[j * side + i] = gram[i * side + j] += value; };
    for (Index i = 0; i < std::ssize(plan.columns); ++i) {
      const double* line = scratch.spread + i * spread_stride();
      for (int position = 0; position < narrow.size(); ++position) {
        // The moving positions have the intercept's column.
        if (const int column = narrow.order.columns(position); column > 0) add(plan.columns[i], column, line[position]);
      }
      for (Index j = 0; j <= i; ++j) add(plan.columns[i], plan.columns[j], line[moved_stride() + j]);
    }
  }
};

}  // namespace

void accumulate_cell_grams(Workers& workers, const Design& design, const GramOrder& order, const CellPlan& plan,
                           const Segments& segments, const Matrix<double>& grams) {
  const int size = design.layout.size;
  const CellGramTask task{
      design, plan, {design.layout, order, size}, {plan.narrow, plan.order, size}, segments.on_device(), grams};
  Arena needed;
  static_cast<void>(task.scratch(needed));
  // The plain sums take less memory.
  if (workers.round_size(needed.bytes()) <= std::min<Index>(workers.count(), segments.size()))
    return accumulate_grams(workers, design, order, segments, grams);
  workers.run("gram", segments.size(), task);
  segments.add_extras(workers, grams);
}

}  // namespace tamarack::internal

#endif
