#include "evaluate/combination.hpp"

#include "adapt/tracker.hpp"
#include "core/text.hpp"
#include "forecast/forecaster.hpp"
#include "passes/missing_codes.hpp"

namespace tamarack::internal {
namespace {

struct MixedRow {
  Index row;
  RowTime when;
  double target;
};

/// A thread has a group.
struct CombineTask {
  Array<Span> groups;
  Array<MixedRow> rows;
  Matrix<double> forecasts;  ///< by place in `rows`, and then by expert
  Matrix<double> outputs;

  [[nodiscard]] KOKKOS_FUNCTION int experts() const { return static_cast<int>(forecasts.extent(1)); }
  [[nodiscard]] KOKKOS_FUNCTION Index room_each() const { return Mixture::size(experts()) + experts(); }
  KOKKOS_FUNCTION double* scratch(Arena& arena) const { return arena.take<double>(team_threads * room_each()); }

  KOKKOS_FUNCTION void operator()(const Worker& worker, double* room, Index item) const {
    const Index first = item * team_threads;
    worker.each(static_cast<int>(lesser<Index>(Index{team_threads}, groups.size() - first)),
                [&](int i) { mix(groups(first + i), room + i * room_each()); });
  }

  KOKKOS_FUNCTION void mix(Span own, double* room) const {
    const Mixture mixture{room + experts(), experts()};
    for (Index i = 0; i < room_each(); ++i) room[i] = 0;
    Index old = own.begin;
    for (Index at = own.begin; at < own.end; ++at) {
      for (; Tracker::is_due(rows(old).when.time, rows(old).when.stamp, rows(at).when); ++old) {
        const double mixed = outputs(0, rows(old).row);
        const double error = rows(old).target - mixed;
        if (is_missing(error)) continue;
        for (int k = 0; k < experts(); ++k)
          room[k] = is_missing(forecasts(old, k)) ? 0 : error * (forecasts(old, k) - mixed);
        mixture.learn(room);
      }
      const double* values = row_of(forecasts, at);
      mixture.find_weights(room, [=](int k) { return !is_missing(values[k]); });
      double sum = 0;
      for (int k = 0; k < experts(); ++k) {
        sum += room[k] * (is_missing(values[k]) ? 0 : values[k]);
        outputs(1 + k, rows(at).row) = room[k];
      }
      outputs(0, rows(at).row) = sum;
    }
  }
};

/// Checks all that can be checked before any data is read.
ShardRequest shard_to_combine(const CombineOptions& options) {
  if (options.target.empty() || options.time.empty() || options.experts.empty())
    throw UsageError("combine needs --target, --time and --experts");
  if (!options.horizon.empty()) static_cast<void>(Duration::parse(options.horizon));
  std::vector<ColumnRequest> columns{{options.target}, {options.time, ColumnRequest::Use::times}};
  for (const std::string& expert : options.experts) {
    if (expert == options.target) throw UsageError("the target " + in_quotes(expert) + " cannot be its own expert");
    if (std::ranges::count(options.experts, expert) > 1)
      throw UsageError("--experts has " + in_quotes(expert) + " twice");
    columns.push_back({expert});
  }
  for (const std::string& key : options.group) {
    if (std::ranges::count(options.group, key) > 1)
      throw UsageError("the group key " + in_quotes(key) + " is given twice");
    if (Variable::named(key).reads_history() || Variable::named(key).column == options.target)
      throw UsageError(in_quotes(key) + " cannot be a group key");
  }
  ShardRequest request{
      .data = {columns, options.time, options.memory, 64 + 16 * static_cast<double>(options.experts.size())},
      .key_columns = options.group,
      .cuts = Cuts::nowhere,
      .time_rules = {TimeZone(options.time_zone), true}};
  request.data.listed.add(options.missing);
  return request;
}

}  // namespace

Combination::Combination(const ExecutionSpace& space, const Dataset& dataset, CombineOptions options,
                         const Communicator& ranks)
    : space_(space),
      options_(std::move(options)),
      shard_(dataset, shard_to_combine(options_), ranks),
      names_{"prediction"} {
  if (shard_.source().rows == 0) throw Error("the table has no rows");
  reject_missing_codes(shard_, options_.target);
  for (const std::string& expert : options_.experts) {
    reject_missing_codes(shard_, expert);
    names_.push_back("weight:" + expert);
  }
}

Table Combination::mix(const Block& block, Unpredicted& counts) const {
  const Times times = times_in(shard_, block.table);
  const Horizon horizon = Horizon::stated(options_.horizon, times);
  const auto finite_in = [&](const std::string& name) {
    Column values = block.table[name].as_numbers(name);
    for (Index row = 0; row < values.size(); ++row) {
      if (std::isinf(values.value(row))) reject_value(name, values, row);
    }
    return values;
  };
  const Column targets = finite_in(options_.target);
  std::vector<MixedRow> rows;
  std::vector<Span> groups(block.groups.size());
  block.grouping.for_rows([&](Index group, Index row) {
    const double time = times.instants.value(row);
    const double wall = times.wall.value(row);
    if (std::isinf(time)) reject_value(times.name, times.instants, row);
    if (std::isnan(time)) return counts.add(Unpredicted::without_time, 1, {options_.time});
    groups[group] = {groups[group].size() == 0 ? std::ssize(rows) : groups[group].begin, std::ssize(rows) + 1};
    rows.push_back({row, {time, horizon.stamp(time, wall), horizon.cutoff(time, wall)}, targets.value(row)});
  });
  for_host_items("combine_order", std::ssize(groups), [&](Index group) {
    std::ranges::stable_sort(std::span(rows).subspan(groups[group].begin, groups[group].size()), {},
                             [](const MixedRow& own) { return own.when.time; });
  });
  const auto forecasts = allocate<HostMatrix<double>>("experts", rows.size(), options_.experts.size());
  for (std::size_t k = 0; k < options_.experts.size(); ++k) {
    const Column values = finite_in(options_.experts[k]);
    for (std::size_t at = 0; at < rows.size(); ++at) forecasts(at, k) = values.value(rows[at].row);
  }
  const CombineTask task{upload(space_, "groups", groups), upload(space_, "mixed_rows", rows),
                         on_device(space_, forecasts),
                         allocate<Matrix<double>>("combined", names_.size(), block.table.rows())};
  fill(space_, task.outputs, missing);
  Workers(space_).run("combine", divide_up(std::ssize(groups), team_threads), task);
  const HostMatrix<double> results = on_host(space_, task.outputs);
  counts.add(Unpredicted::missing_input,
             std::ranges::count_if(rows, [&](const MixedRow& own) { return std::isnan(results(0, own.row)); }),
             options_.experts);
  Table table = table_of(results, names_);
  table.set_origin(block.table.origin());
  return table;
}

RowResults Combination::run(Outcome& outcome) const {
  Unpredicted counts;
  RowResults results(shard_, names_, [&](Index block) { return mix(shard_.load(block), counts); });
  outcome.notes = total_unpredicted(counts, shard_, {}).describe();
  return results;
}

}  // namespace tamarack::internal
