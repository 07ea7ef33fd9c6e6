// The kernel behind BlockPredictor.
#pragma once

#include "design/design.hpp"
#include "design/tile_products.hpp"
#include "design/tile_variances.hpp"
#include "families/response.hpp"
#include "forecast/axis_limits.hpp"
#include "forecast/unpredicted.hpp"

namespace tamarack::internal {

/// Of one segment.
struct FaultCounts {
  double rows[Unpredicted::causes] = {};
  double past_trend = 0;
  double first_infinite_row = infinity;
};

/// By group.
struct Uncertainty {
  Matrix<double> covariance;
  Matrix<double> unfixed;
};

struct PredictTask {
  Design design;
  Matrix<double> coefficients;
  Matrix<double> term_means;
  bool with_terms;
  bool on_link = false;    ///< as in BlockPredictor
  int offset_column = -1;  ///< as in ResultColumns
  int link_column = -1;
  int se_column = -1;
  Uncertainty uncertainty{};
  Array<double> smearing{};        ///< empty for 1
  Matrix<double> target_ranges{};  ///< if a prediction can go below 0

  Array<Segment> segments{};
  Matrix<double> outputs{};  ///< a row for each of the ResultColumns
  Array<Index> places{};     ///< of each of the table's rows in those; empty for its own
  Array<FaultCounts> counts{};
  Matrix<std::uint8_t> culprits{};   ///< by segment and input, a bit for each Unpredicted::Cause
  Array<std::uint8_t> past_trend{};  ///< by row, if the basis has a trend; they start at 0

  [[nodiscard]] KOKKOS_FUNCTION bool with_errors() const { return se_column >= 0; }

  [[nodiscard]] KOKKOS_FUNCTION Index place(Index position) const {
    return places.size() == 0 ? design.source.row(position) : places(design.source.row(position));
  }

  struct Scratch {
    Tile tile;
    double* total;
    double* part;
    double* spare;
    int* marks;  ///< by row; see AxisLimits
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    const Index stride = design.layout.stride();
    return {Tile(design.layout, arena), arena.take<double>(stride), arena.take<double>(stride),
            arena.take<double>(with_errors() ? design.layout.dense_slots * stride : 0), arena.take<int>(stride)};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Segment segment = segments(item);
    FaultCounts found;
    worker.lanes(design.layout.inputs, [own = row_of(culprits, item)](int input) { own[input] = 0; });
    design.for_tiles(segment, [&](Index first, int count) {
      design.load(worker, scratch.tile, segment.group, first, count);
      if (mark_rows(worker, scratch, item, count)) count_marks(worker, scratch, first, count, found);
      predict_tile(worker, scratch, segment.group, first, count);
      found.rows[Unpredicted::below_zero] += count_negatives(worker, scratch, segment.group, count);
      if (with_errors()) find_errors(worker, scratch, segment.group, first, count);
      if (worker.max(count, [faults = scratch.tile.faults](int row) { return faults[row]; }) != Fault::none)
        count_faults(worker, scratch.tile, item, first, count, found);
    });
    worker.once([&] { counts(item) = found; });
  }

  KOKKOS_FUNCTION void blame(const Worker& worker, Index item, int input, Unpredicted::Cause cause,
                             bool is_culprit) const {
    if (is_culprit) worker.once([&] { culprits(item, input) |= 1U << cause; });
  }

  /// Sets the marks, and the fault of rows that lie too far out. Returns whether any row has a mark.
  [[nodiscard]] KOKKOS_FUNCTION bool mark_rows(const Worker& worker, const Scratch& scratch, Index item,
                                               int count) const {
    double* faults = scratch.tile.faults;
    int* marks = scratch.marks;
    bool any = false;
    worker.lanes(count, [=](int row) { marks[row] = 0; });
    for (std::size_t index = 0; index < design.layout.axes.size(); ++index) {
      const Axis& axis = design.layout.axes(index);
      const AxisLimits limits(axis, row_of(design.ranges, segments(item).group));
      const double* x = scratch.tile.inputs + axis.input * scratch.tile.stride;
      if (limits.takes_all() || !(worker.max(count, [=](int row) { return limits.excess(x[row]); }) > 0)) continue;
      any = true;
      const auto own = [=](int row) { return faults[row] <= Fault::far_input ? limits.marks_of(x[row]) : 0; };
      const auto has = [&](int mark) {
        return worker.max(count, [=](int row) { return static_cast<double>(own(row) & mark); }) > 0;
      };
      blame(worker, item, axis.input, Unpredicted::outside, has(AxisLimits::outside));
      blame(worker, item, axis.input, Unpredicted::far_input, has(AxisLimits::too_far));
      worker.lanes(count, [=](int row) {
        marks[row] |= own(row);
        if ((marks[row] & AxisLimits::too_far) != 0) faults[row] = Fault::far_input;
      });
    }
    return any;
  }

  KOKKOS_FUNCTION void count_marks(const Worker& worker, const Scratch& scratch, Index first, int count,
                                   FaultCounts& found) const {
    const auto has = [=, marks = scratch.marks](int row, int mark) {
      return (marks[row] & (mark | AxisLimits::too_far)) == mark;
    };
    found.rows[Unpredicted::outside] +=
        worker.sum(count, [=](int row) { return has(row, AxisLimits::outside) ? 1.0 : 0.0; });
    if (past_trend.size() == 0) return;
    found.past_trend += worker.sum(count, [=](int row) { return has(row, AxisLimits::past_trend) ? 1.0 : 0.0; });
    worker.each(
        count, [&](int row) { past_trend(design.source.row(first + row)) = has(row, AxisLimits::past_trend) ? 1 : 0; });
  }

  KOKKOS_FUNCTION void count_faults(const Worker& worker, const Tile& tile, Index item, Index first, int count,
                                    FaultCounts& found) const {
    const double* faults = tile.faults;
    const auto rows_with = [&](double fault) {
      return worker.sum(count, [=](int row) { return faults[row] == fault ? 1.0 : 0.0; });
    };
    found.rows[Unpredicted::far_input] += rows_with(Fault::far_input);
    found.rows[Unpredicted::unseen_level] += rows_with(Fault::unseen_level);
    found.rows[Unpredicted::missing_input] += rows_with(Fault::missing_input);
    found.first_infinite_row = lesser(found.first_infinite_row, -worker.max(count, [&](int row) {
      return faults[row] == Fault::infinite_input ? -static_cast<double>(design.source.row(first + row)) : -infinity;
    }));
    for (int input = 0; input < design.layout.inputs; ++input) {
      const double* x = tile.inputs + input * tile.stride;
      blame(worker, item, input, Unpredicted::missing_input,
            worker.max(count, [=](int row) { return is_missing(x[row]) ? 1.0 : 0.0; }) > 0);
      if (!design.source.inputs(input).has_levels) continue;
      blame(worker, item, input, Unpredicted::unseen_level, worker.max(count, [=](int row) {
        return faults[row] == Fault::unseen_level && x[row] == LevelIndex::unseen ? 1.0 : 0.0;
      }) > 0);
    }
  }

  KOKKOS_FUNCTION void predict_tile(const Worker& worker, const Scratch& scratch, Index group, Index first,
                                    int count) const {
    const int rows = round_up(count, lane_count);
    const double* own = row_of(coefficients, group);

    double* total = scratch.total;
    double* part = scratch.part;
    const auto write = [&](Index output, const double* values, double offset) {
      double* out = row_of(outputs, output);
      const double* faults = scratch.tile.faults;
      worker.lanes(count, [&](int row) {
        const double value = values[row] + offset;
        out[place(first + row)] = faults[row] == Fault::none ? value : missing;
      });
    };
    double intercept = 0;
    sum_offsets(worker, design.layout.offsets, scratch.tile.inputs, scratch.tile.stride, rows, total);
    if (offset_column >= 0) write(offset_column, total, 0);
    for (int t = 0; t < design.layout.term_count(); ++t) {
      worker.lanes(rows, [=](int row) { part[row] = 0; });
      add_term_values(worker, scratch.tile, design.layout.terms(t), rows, own, part);
      worker.lanes(rows, [=](int row) { total[row] += part[row]; });
      if (!with_terms) continue;
      intercept += term_means(group, t);
      write(2 + t, part, -term_means(group, t));
    }
    worker.lanes(rows, [=](int row) { total[row] += own[0]; });
    if (link_column >= 0) write(link_column, total, 0);
    if (!design.layout.family.is_linear() && !on_link) {
      const Response response(design.layout.family, smearing.size() > 0 ? smearing(group) : 1,
                              target_ranges.size() > 0 ? target_ranges(group, 0) : missing);
      worker.each(count, [=](int row) { total[row] = response.mean(total[row]); });
    }
    write(0, total, 0);
    if (!with_terms) return;
    worker.lanes(rows, [=](int row) { part[row] = intercept; });
    write(1, part, own[0]);
  }

  /// Of the predictions, where no training target was one. Rows past a trend count when they are predicted again.
  [[nodiscard]] KOKKOS_FUNCTION double count_negatives(const Worker& worker, const Scratch& scratch, Index group,
                                                       int count) const {
    if (target_ranges.size() == 0 || !design.layout.family.is_linear() || !(target_ranges(group, 0) >= 0)) return 0;
    return worker.sum(count, [total = scratch.total, faults = scratch.tile.faults, marks = scratch.marks,
                              later = past_trend.size() > 0 ? AxisLimits::past_trend : 0,
                              limit = -1e-4 * target_ranges(group, 1)](int row) {
      return total[row] < limit && faults[row] == Fault::none && (marks[row] & later) == 0 ? 1.0 : 0.0;
    });
  }

  KOKKOS_FUNCTION void find_errors(const Worker& worker, const Scratch& scratch, Index group, Index first,
                                   int count) const {
    const Tile& tile = scratch.tile;
    double* variances = scratch.part;
    TileVariances{design.layout, tile, row_of(uncertainty.covariance, group), round_up(count, lane_count)}.find(
        worker, variances, scratch.spare);
    // A row that has a share of a direction which nothing fixed could be anything.
    const double* direction = row_of(uncertainty.unfixed, group);
    double* shares = scratch.total;
    worker.lanes(count, [=](int row) { shares[row] = direction[0]; });
    const bool has_unfixed = worker.max(design.layout.size, [=](int i) { return math::fabs(direction[i]); }) > 0;
    for (int t = 0; has_unfixed && t < design.layout.term_count(); ++t)
      add_term_values(worker, tile, design.layout.terms(t), count, direction, shares);
    worker.lanes(count, [=, marks = scratch.marks](int row) {
      if (math::fabs(shares[row]) > unfixed_share || (marks[row] & AxisLimits::unfixed) != 0) variances[row] = infinity;
    });
    worker.each(count, [&](int i) {
      outputs(se_column, place(first + i)) =
          tile.faults[i] == Fault::none ? math::sqrt(greater(variances[i], 0.0)) : missing;
    });
  }
};

}  // namespace tamarack::internal
