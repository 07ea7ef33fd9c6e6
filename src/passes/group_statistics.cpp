#include "passes/group_statistics.hpp"

#include <cmath>

#include "core/vector_math.hpp"
#include "design/segments.hpp"
#include "design/targets.hpp"
#include "terms/axis_range.hpp"

namespace tamarack::internal {
namespace {

/// A segment's findings are sums and maxima, so that segments join field by field. Least values are stored negated.
enum Finding : std::uint8_t {
  all_rows_sum,
  rows_sum,
  weight_sum,
  target_sum,
  hash_sum,
  bad_row_max,
  bad_target_max,
  weight_max,
  response_range,  ///< two, if the response is not the target itself
  response_range_end,
  first_range
};

/// After the ranges of the inputs and the target, each of them has these sums. The weights have the first.
enum ColumnSum : std::uint8_t { lacking_sum, value_sum, square_sum, column_sums };

struct FindingsLayout {
  int columns;  ///< the inputs and the target

  [[nodiscard]] constexpr int of(int column, ColumnSum sum) const {
    return first_range + 2 * columns + column_sums * column + sum;
  }
  [[nodiscard]] constexpr int width() const { return of(columns, lacking_sum) + 1; }
  [[nodiscard]] constexpr bool is_sum(int finding) const {
    return finding < bad_row_max || finding >= of(0, lacking_sum);
  }
  [[nodiscard]] constexpr double start(int finding) const { return is_sum(finding) ? 0 : -infinity; }
};

/// Sums of hashes wrap here, and so stay exact in any order.
constexpr double hash_modulus = 2147483648.0;

struct StatisticsTask {
  static constexpr int tile_rows = 256;
  RowSource source;
  Array<Segment> segments;
  Matrix<double> findings;
  Array<std::uint8_t> usable;
  Family family;
  Array<int> offsets;  ///< those that the response lacks, which with a link are none

  struct Scratch {
    double* values;  ///< the inputs, then the target
    double* weights;
    double* mask;  ///< 0 where the row is usable, else NaN
    std::uint64_t* hashes;
    double* response;
    double* offsets;
  };

  [[nodiscard]] KOKKOS_FUNCTION int columns() const { return static_cast<int>(source.inputs.size()) + 1; }

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    return {arena.take<double>(Index{columns()} * tile_rows),
            arena.take<double>(tile_rows),
            arena.take<double>(tile_rows),
            arena.take<std::uint64_t>(tile_rows),
            arena.take<double>(tile_rows),
            arena.take<double>(tile_rows)};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& tile, Index item) const {
    const Segment segment = segments(item);
    double* found = row_of(findings, segment.output);
    worker.each(static_cast<int>(findings.extent(1)),
                [=, layout = FindingsLayout{columns()}](int i) { found[i] = layout.start(i); });
    for (Index first = segment.positions.begin; first < segment.positions.end; first += tile_rows) {
      const int count = static_cast<int>(lesser<Index>(tile_rows, segment.positions.end - first));
      load(worker, tile, first, count);
      take_in(worker, tile, first, count, found);
      const double hash = hash_rows(worker, tile, round_up(count, lane_count));
      worker.once([=] { found[hash_sum] = math::fmod(found[hash_sum] + hash, hash_modulus); });
    }
  }

  [[nodiscard]] KOKKOS_FUNCTION double hash_rows(const Worker& worker, const Scratch tile, int rows) const {
    std::uint64_t* hashes = tile.hashes;
    worker.lanes(rows, [=](int i) { hashes[i] = bits_of(tile.weights[i]); });
    for (int column = 0; column < columns(); ++column) {
      const double* values = tile.values + Index{column} * tile_rows;
      worker.lanes(rows, [=](int i) { hashes[i] = (hashes[i] << 23U | hashes[i] >> 41U) + bits_of(values[i]); });
    }
    return worker.sum(rows, [=](int i) {
      const auto hash = static_cast<std::int32_t>((hashes[i] ^ hashes[i] >> 32U) * 0x9e3779b97f4a7c15U >> 33U);
      return tile.mask[i] == 0 ? static_cast<double>(hash) : 0.0;
    });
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
      // Codes differ from block to block, so their range would not tell whether a text is constant.
      if (const double* stand_ins = column + 1 < columns() ? source.inputs(column).stand_ins : nullptr) {
        worker.each(count, [=](int i) {
          values[i] = is_missing(values[i]) ? missing : stand_ins[static_cast<int>(values[i])];
        });
      }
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

  [[nodiscard]] KOKKOS_FUNCTION const double* find_response(const Worker& worker, const Scratch tile, const double* y,
                                                            int rows) const {
    worker.lanes(rows, [=](int i) { tile.response[i] = y[i]; });
    transform_targets(worker, family.transform, rows, tile.response);
    sum_offsets(worker, offsets, tile.values, tile_rows, rows, tile.offsets);
    worker.lanes(rows, [=](int i) { tile.response[i] -= tile.offsets[i]; });
    return tile.response;
  }

  KOKKOS_FUNCTION void take_in(const Worker& worker, const Scratch tile, Index first, int count, double* found) const {
    const int padded = round_up(count, lane_count);
    const double* mask = tile.mask;
    const double* weights = tile.weights;
    const double* y = tile.values + Index{columns() - 1} * tile_rows;
    const FindingsLayout layout{columns()};
    const auto note = [&](int finding, double value) {
      worker.once(
          [=] { found[finding] = layout.is_sum(finding) ? found[finding] + value : greater(found[finding], value); });
    };
    const double rows = worker.sum(padded, [=](int i) { return mask[i] == 0 ? 1.0 : 0.0; });
    if (!family.targets.has_all()) {
      const double first_bad = -worker.max(
          count, [=, targets = family.targets](int i) { return targets.has(y[i]) ? -infinity : mask[i] - i; });
      if (first_bad < infinity)
        note(bad_target_max, -static_cast<double>(source.row(first + static_cast<Index>(first_bad))));
    }
    if (family.transform != Transform::none || offsets.size() > 0) {
      y = find_response(worker, tile, y, padded);
      note(response_range, worker.max(padded, [=](int i) { return mask[i] - y[i]; }));
      note(response_range_end, worker.max(padded, [=](int i) { return mask[i] + y[i]; }));
    }
    note(all_rows_sum, count);
    note(rows_sum, rows);
    note(weight_sum, worker.sum(padded, [=](int i) { return greater(0.0, weights[i] + mask[i]); }));
    note(target_sum, worker.sum(padded, [=](int i) {
      const double product = weights[i] * y[i];
      return mask[i] == 0 ? product : 0.0;
    }));
    note(weight_max, worker.max(padded, [=](int i) { return mask[i] - weights[i]; }));
    if (rows < count) {
      note(bad_row_max, find_bad_row(worker, tile, first, count));
      note(layout.of(columns(), lacking_sum), worker.sum(count, [=](int i) { return weights[i] > 0 ? 0.0 : 1.0; }));
    }
    for (int column = 0; column < columns(); ++column) {
      const double* values = tile.values + Index{column} * tile_rows;
      note(first_range + 2 * column, worker.max(padded, [=](int i) { return mask[i] - values[i]; }));
      note(first_range + 2 * column + 1, worker.max(padded, [=](int i) { return mask[i] + values[i]; }));
      if (rows < count)
        note(layout.of(column, lacking_sum),
             worker.sum(count, [=](int i) { return is_missing(values[i]) ? 1.0 : 0.0; }));
      if (column + 1 == columns() || !source.inputs(column).may_have_knots) continue;
      const auto usable_value = [=](int i) {
        const double value = values[i];
        return mask[i] == 0 ? value : 0.0;
      };
      note(layout.of(column, value_sum), worker.sum(padded, usable_value));
      note(layout.of(column, square_sum), worker.sum(padded, [=](int i) { return usable_value(i) * usable_value(i); }));
    }
    std::uint8_t* flags = usable.data();
    if (source.order.size() == 0) {
      worker.lanes(count, [=](int i) { flags[first + i] = mask[i] == 0 ? 1 : 0; });
    } else {
      worker.each(count, [&](int i) { flags[source.row(first + i)] = mask[i] == 0 ? 1 : 0; });
    }
  }
};

GroupTotals group_totals(const double* found, Index inputs, const Family& family) {
  if (found[rows_sum] == 0) return {};
  const double* range = found + (found[response_range] > -infinity ? Index{response_range} : first_range + 2 * inputs);
  const double half_span = 0.5 * range[1] + 0.5 * range[0];
  // Working weights can be far below any prior weight.
  return {static_cast<Index>(found[rows_sum]), family.reweights() ? 0 : -found[weight_max],
          clamped(found[target_sum] / found[weight_sum], -range[0], range[1]),
          family.link == Link::identity && half_span > 1e-300 ? half_span : 1};
}

/// Whether the rows keep to a small part of an input's range: near one end, or close together.
bool is_crowded(const double* found, FindingsLayout layout, int input) {
  const double rows = found[rows_sum];
  const double least = -found[first_range + 2 * input];
  const double range = found[first_range + 2 * input + 1] - least;
  const double mean = found[layout.of(input, value_sum)] / rows;
  const double place = (mean - least) / range;
  const double variance = found[layout.of(input, square_sum)] / rows - mean * mean;
  // The limits are not round, so that whole numbers do not meet them exactly and leave the answer to rounding.
  const bool is_lopsided = std::fabs(place - 0.5) > 0.400123 && range > 1e-9 * std::fabs(mean);
  const bool is_narrow = variance < 0.00691 * range * range && range > 1e-4 * std::fabs(mean);
  return found[layout.of(input, square_sum)] > 0 && (is_lopsided || is_narrow);
}

void join(double* found, const double* more, FindingsLayout layout) {
  for (int i = 0; i < layout.width(); ++i)
    found[i] = layout.is_sum(i) ? found[i] + more[i] : greater(found[i], more[i]);
  found[hash_sum] = std::fmod(found[hash_sum], hash_modulus);
}

/// Adds a block to its groups' rows of `all`.
void add_block(Workers& workers, const LoadedBlock& block, const Formula& formula, const HostMatrix<double>& all,
               FindingsLayout layout, const BlockVisitor& visit) {
  const ExecutionSpace& space = workers.space();
  const Family& family = formula.family;

  const Segments segments(space, list_of(block.groups), block, ample_spare(workers));
  const StatisticsTask task{
      block.rows.source(),
      segments.on_device(),
      allocate<Matrix<double>>("findings", segments.size(), layout.width()),
      allocate<Array<std::uint8_t>>("usable", block.table.rows()),
      family,
      upload(space, "offsets", family.link == Link::identity ? formula.offsets : std::vector<int>())};
  if (segments.rows() < block.table.rows()) Kokkos::deep_copy(space, task.usable, 0);
  workers.run("survey", segments.size(), task);

  const auto findings = on_host(space, task.findings);
  for (const Segment& extra : segments.extras())
    join(row_of(findings, extra.member), row_of(findings, extra.output), layout);
  double first_bad_row = infinity;
  double first_bad_target = infinity;
  for (Index member = 0; member < block.groups.size(); ++member) {
    first_bad_row = lesser(first_bad_row, -findings(member, bad_row_max));
    first_bad_target = lesser(first_bad_target, -findings(member, bad_target_max));
    join(row_of(all, block.groups.begin + member), row_of(findings, member), layout);
  }
  if (first_bad_row < infinity) block.rows.reject(static_cast<Index>(first_bad_row));
  if (first_bad_target < infinity) {
    const Column target = block.table[formula.target].as_numbers(formula.target);
    const auto row = static_cast<Index>(first_bad_target);
    family.reject_target(formula.target, target.value(row), target.origin().describe(row));
  }
  visit(block, task.usable);
}

void join_team(const HostMatrix<double>& findings, FindingsLayout layout, const Communicator& team) {
  if (team.size() == 1) return;

  const Bytes all = team.merge_all(pack(std::vector(findings.data(), findings.data() + findings.size())),
                                   [&](Bytes earlier, Bytes later) {
                                     auto found = Unpacker(std::move(earlier)).get<std::vector<double>>();
                                     const auto more = Unpacker(std::move(later)).get<std::vector<double>>();
                                     for (std::size_t at = 0; at < found.size(); at += layout.width())
                                       join(&found[at], &more[at], layout);
                                     return pack(found);
                                   });
  std::ranges::copy(Unpacker(all).get<std::vector<double>>(), findings.data());
}

}  // namespace

GroupStatistics find_group_statistics(Workers& workers, Blocks& blocks, const Formula& formula,
                                      const BlockVisitor& visit) {
  const Index inputs = std::ssize(formula.inputs);
  const Shard& shard = blocks.shard();
  const Index groups = shard.groups().size();
  const FindingsLayout layout{static_cast<int>(inputs) + 1};
  HostMatrix<double> findings;
  shard.team().collective_try([&] {
    findings = allocate<HostMatrix<double>>("all_findings", groups, layout.width());
    for (Index group = 0; group < groups; ++group) {
      for (int i = 0; i < layout.width(); ++i) findings(group, i) = layout.start(i);
    }
    for (Index block = 0; block < shard.blocks(); ++block)
      add_block(workers, blocks.load(block), formula, findings, layout, visit);
  });
  join_team(findings, layout, shard.team());

  GroupStatistics statistics{allocate<HostArray<GroupTotals>>("totals", groups),
                             allocate<HostMatrix<double>>("ranges", groups, 2 * inputs),
                             std::vector<Index>(groups),
                             std::vector<std::uint32_t>(groups),
                             std::vector<double>(groups),
                             allocate<HostMatrix<std::uint8_t>>("crowded", groups, inputs),
                             allocate<HostMatrix<Index>>("lacking", groups, inputs + 2),
                             allocate<HostMatrix<double>>("target_ranges", groups, 2)};
  for (Index group = 0; group < groups; ++group) {
    const double* found = row_of(findings, group);
    statistics.totals(group) = group_totals(found, inputs, formula.family);
    statistics.dropped[group] = static_cast<Index>(found[all_rows_sum] - found[rows_sum]);
    statistics.checksums[group] = static_cast<std::uint32_t>(found[hash_sum]);
    statistics.mean_weights[group] = found[weight_sum] / found[rows_sum];
    for (int i = 0; i < inputs; ++i) statistics.crowded(group, i) = is_crowded(found, layout, i) ? 1 : 0;
    for (int i = 0; i < inputs + 2; ++i)
      statistics.lacking(group, i) = static_cast<Index>(found[layout.of(i, lacking_sum)]);
    for (Index i = 0; i < 2 * inputs + 2; ++i) {
      double& end = i < 2 * inputs ? statistics.ranges(group, i) : statistics.target_ranges(group, i % 2);
      end = found[rows_sum] == 0 ? missing : (i % 2 == 0 ? -1 : 1) * found[first_range + i];
    }
  }
  return statistics;
}

void collapse_rounding(const Formula& formula, const HostMatrix<double>& ranges) {
  for (Index input = 0; formula.rules > 1 && input < std::ssize(formula.inputs); ++input) {
    for (std::size_t group = 0; !formula.inputs[input].has_levels() && group < ranges.extent(0); ++group) {
      double* ends = &ranges(group, 2 * input);
      if (ends[1] - ends[0] < AxisRange::rounding * std::fabs(ends[0])) ends[1] = ends[0];
    }
  }
}

Basis basis_to_fit(const Basis& basis, const HostMatrix<double>& ranges, const Communicator& ranks) {
  Index past_edges = 0;
  for (const Axis& axis : basis.formula().axes) {
    for (std::size_t group = 0; axis.has_trend && group < ranges.extent(0); ++group)
      past_edges += ranges(group, 2 * axis.input) < axis.min || ranges(group, 2 * axis.input + 1) > axis.max ? 1 : 0;
  }
  return ranks.sum(past_edges) > 0 ? basis.widened() : basis;
}

}  // namespace tamarack::internal
