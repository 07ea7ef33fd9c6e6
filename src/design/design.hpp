#pragma once

#include "design/evaluate.hpp"
#include "design/group_totals.hpp"
#include "design/rows.hpp"
#include "design/segments.hpp"
#include "design/targets.hpp"

namespace tamarack::internal {

/// Every group's design matrix Φ, as a recipe that yields it a tile at a time.
struct Design {
  Layout layout;
  RowSource source;
  Matrix<double> ranges;
  Matrix<double> state;
  Array<GroupTotals> totals;  ///< for training only
  Matrix<double> iterates{};  ///< each group's Iterate, if the family reweights
  bool uses_expected_weights = false;

  /// With no rows yet.
  static Design of(const ExecutionSpace& space, const Basis& basis, const HostMatrix<double>& ranges,
                   const HostMatrix<double>& state, const HostArray<GroupTotals>& totals = {}) {
    return {Layout(space, basis), {}, on_device(space, ranges), on_device(space, state), on_device(space, totals)};
  }

  /// Calls `body(first, count)` for each tile of a segment.
  template <class Body>
  KOKKOS_INLINE_FUNCTION void for_tiles(const Segment& segment, const Body& body) const {
    for (Index first = segment.positions.begin; first < segment.positions.end; first += layout.tile_rows) {
      body(first, static_cast<int>(lesser<Index>(layout.tile_rows, segment.positions.end - first)));
    }
  }

  /// The same, for kernels that only multiply by Φ: its tiles omit the values of indicators, and hold more rows.
  [[nodiscard]] Design lean() const {
    Design copy = *this;
    copy.layout.make_lean();
    return copy;
  }

  /// Fills a tile with Φ, and marks the rows that have none. Padding rows count as missing.
  KOKKOS_FUNCTION void load(const Worker& worker, const Tile& tile, Index group, Index first, int count) const {
    worker.lanes(round_up(count, lane_count), [=, faults = tile.faults](int row) {
      faults[row] = row < count ? Fault::none : Fault::missing_input;
    });
    load_inputs(worker, tile, group, first, count);
  }

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Iterate iterate(Index group) const {
    return {layout.size, row_of(iterates, group)};
  }

  /// Fills a tile with Φ, the offsets, y, and the roots of the prior weights. An unusable row has the weight 0, and a y
  /// that every family takes.
  KOKKOS_FUNCTION void load_observed(const Worker& worker, const Tile& tile, Index group, Index first,
                                     int count) const {
    const int rows = round_up(count, lane_count);
    double* faults = tile.faults;
    double* roots = tile.root_weights;
    double* y = tile.slot(layout.target_slot());
    source.load(worker, source.target, first, count, y);
    if (source.weights.data == nullptr) {
      worker.lanes(rows, [=](int row) { roots[row] = 1; });
    } else {
      source.load(worker, source.weights, first, count, roots);
      worker.lanes(rows, [=](int row) { roots[row] = math::sqrt(greater(0.0, roots[row])); });
    }
    worker.lanes(rows,
                 [=](int row) { faults[row] = roots[row] + 0 * y[row] > 0 ? Fault::none : Fault::missing_input; });
    load_inputs(worker, tile, group, first, count);
    transform_targets(worker, layout.family.transform, rows, y);
    sum_offsets(worker, layout.offsets, tile.inputs, tile.stride, rows, tile.offsets);
    if (count == rows && worker.max(rows, [=](int row) { return faults[row]; }) == Fault::none) return;
    worker.lanes(rows, [=, offsets = tile.offsets](int row) {
      const bool is_usable = faults[row] == Fault::none;
      roots[row] = is_usable ? roots[row] : 0.0;
      offsets[row] = is_usable ? offsets[row] : 0.0;
      y[row] = is_usable ? y[row] : 1.0;
    });
  }

  /// The same, with the working y and weights: the least-squares problem that the solvers see.
  KOKKOS_FUNCTION void load_training(const Worker& worker, const Tile& tile, Index group, Index first,
                                     int count) const {
    const int rows = round_up(count, lane_count);
    const GroupTotals own = totals(group);
    load_observed(worker, tile, group, first, count);
    if (layout.family.reweights())
      return reweight_rows(worker, layout, tile, iterate(group), rows, own.scale, uses_expected_weights);
    worker.lanes(rows, [=, y = tile.slot(layout.target_slot()), offsets = tile.offsets, roots = tile.root_weights,
                        factor = 1 / own.scale](int row) {
      const double working = (y[row] - offsets[row] - own.centre) * factor;
      y[row] = roots[row] > 0 ? working : 0.0;
    });
  }

  /// Fills a tile that is not lean with √W·[Φ, y].
  KOKKOS_FUNCTION void load_weighted(const Worker& worker, const Tile& tile, Index group, Index first,
                                     int count) const {
    load_training(worker, tile, group, first, count);
    const int rows = round_up(count, lane_count);
    const bool plain =
        worker.max(count, [roots = tile.root_weights](int row) { return math::fabs(roots[row] - 1); }) == 0;
    const int from = plain ? count / lane_count * lane_count : 0;
    worker.grid(from < rows ? layout.slots : 0, rows - from,
                [values = tile.slot(0) + from, roots = tile.root_weights + from, stride = tile.stride](
                    int slot, int row) { values[slot * stride + row] *= roots[row]; });
  }

  /// Adds the inputs' faults to the tile's, and evaluates Φ.
  KOKKOS_FUNCTION void load_inputs(const Worker& worker, const Tile& tile, Index group, Index first, int count) const {
    const int rows = round_up(count, lane_count);
    double* faults = tile.faults;
    worker.lanes(rows, [ones = tile.slot(0), zeros = tile.zeros](int row) {
      ones[row] = 1;
      zeros[row] = 0;
    });
    for (int input = 0; input < layout.inputs; ++input) {
      if (input < 64 && (layout.unread_inputs >> input & 1U) != 0) continue;
      const InputColumn& column = source.inputs(input);
      double* x = tile.inputs + input * tile.stride;
      source.load(worker, column.values, first, count, x);
      worker.lanes(rows, [=](int row) {
        const double fault = is_missing(x[row]) ? Fault::missing_input : Fault::infinite_input;
        faults[row] = greater(faults[row], is_finite(x[row]) ? Fault::none : fault);
      });
      if (!column.has_levels) continue;
      column.levels.find_all(worker, rows, x);
      worker.lanes(rows, [=](int row) {
        faults[row] = greater(faults[row], x[row] == LevelIndex::unseen ? Fault::unseen_level : Fault::none);
      });
    }
    evaluate_terms(worker, layout, tile, {row_of(ranges, group), row_of(state, group)}, rows);
  }
};

}  // namespace tamarack::internal
