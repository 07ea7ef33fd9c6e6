#pragma once

#include "design/evaluate.hpp"
#include "design/rows.hpp"
#include "design/segments.hpp"
#include "design/survey.hpp"

namespace tamarack {

/// Every group's design matrix Φ, as a recipe that yields it a tile at a time.
struct Design {
  Layout layout;
  RowSource source;
  Matrix<double> ranges;
  Matrix<double> state;
  Array<GroupTotals> totals;  ///< for training only

  /// Calls `body(first, count)` for each tile of a segment.
  template <class Body>
  KOKKOS_INLINE_FUNCTION void for_tiles(const Segment& segment, const Body& body) const {
    for (Index first = segment.positions.begin; first < segment.positions.end; first += layout.tile_rows) {
      body(first, static_cast<int>(lesser<Index>(layout.tile_rows, segment.positions.end - first)));
    }
  }

  /// Fills a tile with Φ, and marks the rows that have none. Padding rows count as missing.
  KOKKOS_FUNCTION void load(const Worker& worker, const Tile& tile, Index group, Index first, int count) const {
    const int rows = round_up(count, lane_count);
    double* faults = tile.faults;
    double* ones = tile.slot(0);
    int* zeros = tile.zeros;
    worker.lanes(rows, [=](int row) {
      faults[row] = row < count ? Fault::none : Fault::missing_input;
      ones[row] = 1;
      zeros[row] = 0;
    });
    for (int input = 0; input < layout.inputs; ++input) {
      const InputColumn& column = source.inputs(input);
      double* x = tile.inputs + input * tile.stride;
      source.load(worker, column.values, first, count, x);
      worker.lanes(rows, [=](int row) {
        const double fault = is_missing(x[row]) ? Fault::missing_input : Fault::infinite_input;
        faults[row] = greater(faults[row], is_finite(x[row]) ? Fault::none : fault);
      });
      if (!column.has_levels) continue;
      const LevelIndex levels = column.levels;
      worker.each(count, [=](int row) { x[row] = levels.find(x[row]); });
      worker.lanes(rows, [=](int row) {
        faults[row] = greater(faults[row], x[row] == LevelIndex::unseen ? Fault::unseen_level : Fault::none);
      });
    }
    evaluate_terms(worker, layout, tile, {row_of(ranges, group), row_of(state, group)}, rows);
  }

  /// Fills a tile with √W·[Φ, y], with y centred and scaled. An unusable row is all zeros.
  KOKKOS_FUNCTION void load_weighted(const Worker& worker, const Tile& tile, Index group, Index first,
                                     int count) const {
    load(worker, tile, group, first, count);
    const int rows = round_up(count, lane_count);
    const double* faults = tile.faults;
    double* roots = tile.root_weights;
    double* y = tile.slot(layout.target_slot());
    source.load(worker, source.target, first, count, y);
    if (source.weights.data == nullptr) {
      worker.lanes(rows, [=](int row) { roots[row] = 1; });
    } else {
      source.load(worker, source.weights, first, count, roots);
      worker.lanes(rows, [=](int row) { roots[row] = math::sqrt(greater(0.0, roots[row])); });
    }
    const double centre = totals(group).centre;
    const double factor = 1 / totals(group).scale;
    worker.lanes(rows, [=](int row) {
      const double root = roots[row];
      roots[row] = faults[row] + 0 * y[row] == Fault::none ? root : 0.0;
      y[row] = (y[row] - centre) * factor;
    });
    const bool plain = worker.max(count, [=](int row) { return math::fabs(roots[row] - 1); }) == 0;
    const int from = plain ? count : 0;
    double* values = tile.design.values + from;
    const Index stride = tile.stride;
    // Not a plain product: an unusable row may lie so far out that its values are not finite.
    worker.grid(from < rows ? layout.slots : 0, rows - from, [=](int slot, int row) {
      const double product = values[slot * stride + row] * roots[from + row];
      values[slot * stride + row] = roots[from + row] == 0 ? 0.0 : product;
    });
  }
};

/// sums += the term's columns of the tile · coefficients
KOKKOS_INLINE_FUNCTION void add_term_values(const Worker& worker, const Tile& tile, const TermLayout& term, int rows,
                                            const double* coefficients, double* sums) {
  const Nonzeros own = tile.of(term);
  for (Index i = 0; i < term.shape.nonzeros(); ++i) {
    const double* values = own.values + i * tile.stride;
    const double* shifted = coefficients + term.column + i % term.shape.width;
    const int* starts = own.starts + i / term.shape.width * tile.stride;
    if (term.shape.is_dense()) {
      worker.lanes(rows, [=, factor = *shifted](int row) { sums[row] += values[row] * factor; });
    } else {
      worker.lanes(rows, [=](int row) { sums[row] += values[row] * shifted[starts[row]]; });
    }
  }
}

/// sums += (the term's columns of the tile)ᵀ · by_row
KOKKOS_INLINE_FUNCTION void add_term_moments(const Worker& worker, const Tile& tile, const TermLayout& term, int rows,
                                             const double* by_row, double* sums) {
  const Nonzeros own = tile.of(term);
  for (Index i = 0; i < term.shape.nonzeros(); ++i) {
    const double* values = own.values + i * tile.stride;
    double* shifted = sums + term.column + i % term.shape.width;
    const int* starts = own.starts + i / term.shape.width * tile.stride;
    if (term.shape.is_dense()) {
      const double total = worker.sum(rows, [=](int row) { return values[row] * by_row[row]; });
      worker.once([=] { *shifted += total; });
    } else {
      worker.each(rows, [=](int row) { Worker::add(shifted[starts[row]], values[row] * by_row[row]); });
    }
  }
}

/// sums += (the tile)ᵀ · by_row, for every column of Φ
KOKKOS_INLINE_FUNCTION void add_moments(const Worker& worker, const Layout& layout, const Tile& tile, int rows,
                                        const double* by_row, double* sums) {
  const double total =
      worker.sum(rows, [=, intercept = tile.slot(0)](int row) { return intercept[row] * by_row[row]; });
  worker.once([=] { sums[0] += total; });
  for (int i = 0; i < layout.term_count(); ++i) add_term_moments(worker, tile, layout.terms(i), rows, by_row, sums);
}

}  // namespace tamarack
