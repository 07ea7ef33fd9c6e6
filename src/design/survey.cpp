#include "design/survey.hpp"

#include "design/segments.hpp"

namespace tamarack {
namespace {

/// A segment's findings are sums and maxima, so that segments join field by field. Least values are stored negated.
enum Finding : std::uint8_t { rows_sum, weight_sum, target_sum, bad_row_max, weight_max, first_range };
constexpr int sum_count = bad_row_max;

struct SurveyTask {
  static constexpr int tile_rows = 256;
  RowSource source;
  Array<Segment> segments;
  Matrix<double> findings;
  Array<std::uint8_t> usable;

  struct Scratch {
    double* values;  ///< the inputs, then the target
    double* weights;
    double* mask;  ///< 0 where the row is usable, else NaN
  };

  [[nodiscard]] KOKKOS_FUNCTION int columns() const { return static_cast<int>(source.inputs.size()) + 1; }

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    return {arena.take<double>(Index{columns()} * tile_rows), arena.take<double>(tile_rows),
            arena.take<double>(tile_rows)};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& tile, Index item) const {
    const Segment segment = segments(item);
    double* found = row_of(findings, segment.output);
    worker.each(static_cast<int>(findings.extent(1)), [=](int i) { found[i] = i < sum_count ? 0 : -infinity; });
    for (Index first = segment.positions.begin; first < segment.positions.end; first += tile_rows) {
      const int count = static_cast<int>(lesser<Index>(tile_rows, segment.positions.end - first));
      load(worker, tile, first, count);
      take_in(worker, tile, first, count, found);
    }
  }

  KOKKOS_FUNCTION void load(const Worker& worker, const Scratch tile, Index first, int count) const {
    const int padded = round_up(count, lane_count);
    if (source.weights.data == nullptr) {
      worker.lanes(padded, [=](int i) { tile.weights[i] = 1; });
    } else {
      source.load(worker, source.weights, first, count, tile.weights);
    }
    worker.lanes(padded, [=](int i) { tile.mask[i] = tile.weights[i] > 0 ? 0 * tile.weights[i] : missing; });
    for (int column = 0; column < columns(); ++column) {
      double* values = tile.values + Index{column} * tile_rows;
      source.load(worker, column + 1 < columns() ? source.inputs(column).values : source.target, first, count, values);
      worker.lanes(padded, [=](int i) { tile.mask[i] += 0 * values[i]; });
    }
  }

  /// The negated number of the first row with an infinite value or a negative weight.
  [[nodiscard]] KOKKOS_FUNCTION double find_bad_row(const Worker& worker, const Scratch tile, Index first,
                                                    int count) const {
    return worker.max(count, [&](int i) {
      if (tile.mask[i] == 0) return -infinity;
      bool bad = tile.weights[i] < 0 || tile.weights[i] == infinity;
      for (int column = 0; column < columns(); ++column) {
        bad = bad || math::fabs(tile.values[Index{column} * tile_rows + i]) == infinity;
      }
      return bad ? -static_cast<double>(source.row(first + i)) : -infinity;
    });
  }

  KOKKOS_FUNCTION void take_in(const Worker& worker, const Scratch tile, Index first, int count, double* found) const {
    const int padded = round_up(count, lane_count);
    const double* mask = tile.mask;
    const double* weights = tile.weights;
    const double* y = tile.values + Index{columns() - 1} * tile_rows;
    const auto note = [&](int finding, double value) {
      worker.once(
          [=] { found[finding] = finding < sum_count ? found[finding] + value : greater(found[finding], value); });
    };
    const double rows = worker.sum(padded, [=](int i) { return mask[i] == 0 ? 1.0 : 0.0; });
    note(rows_sum, rows);
    note(weight_sum, worker.sum(padded, [=](int i) { return greater(0.0, weights[i] + mask[i]); }));
    note(target_sum, worker.sum(padded, [=](int i) {
      const double product = weights[i] * y[i];
      return mask[i] == 0 ? product : 0.0;
    }));
    note(weight_max, worker.max(padded, [=](int i) { return mask[i] - weights[i]; }));
    if (rows < count) note(bad_row_max, find_bad_row(worker, tile, first, count));
    for (int column = 0; column < columns(); ++column) {
      const double* values = tile.values + Index{column} * tile_rows;
      note(first_range + 2 * column, worker.max(padded, [=](int i) { return mask[i] - values[i]; }));
      note(first_range + 2 * column + 1, worker.max(padded, [=](int i) { return mask[i] + values[i]; }));
    }
    std::uint8_t* flags = usable.data();
    if (source.order.size() == 0) {
      worker.lanes(count, [=](int i) { flags[first + i] = mask[i] == 0 ? 1 : 0; });
    } else {
      worker.each(count, [&](int i) { flags[source.row(first + i)] = mask[i] == 0 ? 1 : 0; });
    }
  }
};

GroupTotals totals_of(const double* found, Index inputs) {
  if (found[rows_sum] == 0) return {};
  const double least = -found[first_range + 2 * inputs];
  const double greatest = found[first_range + 2 * inputs + 1];
  const double half_span = 0.5 * greatest - 0.5 * least;
  return {static_cast<Index>(found[rows_sum]), -found[weight_max],
          clamped(found[target_sum] / found[weight_sum], least, greatest), half_span > 1e-300 ? half_span : 1};
}

}  // namespace

Survey survey_groups(Workers& workers, const Rows& rows, Index table_rows, const std::vector<Span>& positions) {
  const Index groups = std::ssize(positions);
  const auto inputs = static_cast<Index>(rows.source().inputs.size());
  const Index width = first_range + 2 * (inputs + 1);
  const Segments segments(workers.space(), list_of({0, groups}), positions, ample_spare(workers));
  const SurveyTask task{rows.source(), segments.on_device(),
                        allocate<Matrix<double>>("findings", segments.size(), width),
                        allocate<Array<std::uint8_t>>("usable", table_rows)};
  Index covered = 0;
  for (const Span& span : positions) covered += span.size();
  if (covered < table_rows) Kokkos::deep_copy(workers.space(), task.usable, 0);
  workers.run("survey", segments.size(), task);

  const auto findings = on_host(workers.space(), task.findings);
  for (const Segment& extra : segments.extras()) {
    for (Index i = 0; i < width; ++i) {
      double& joined = findings(extra.member, i);
      joined = i < sum_count ? joined + findings(extra.output, i) : greater(joined, findings(extra.output, i));
    }
  }
  Survey survey{allocate<HostArray<GroupTotals>>("totals", groups),
                allocate<HostMatrix<double>>("ranges", groups, 2 * inputs), on_host(workers.space(), task.usable)};
  double first_bad_row = infinity;
  for (Index group = 0; group < groups; ++group) {
    const double* found = row_of(findings, group);
    first_bad_row = lesser(first_bad_row, -found[bad_row_max]);
    survey.totals(group) = totals_of(found, inputs);
    for (Index i = 0; i < 2 * inputs; ++i) {
      survey.ranges(group, i) = found[rows_sum] == 0 ? missing : (i % 2 == 0 ? -1 : 1) * found[first_range + i];
    }
  }
  if (first_bad_row < static_cast<double>(table_rows)) rows.reject(static_cast<Index>(first_bad_row));
  return survey;
}

}  // namespace tamarack
