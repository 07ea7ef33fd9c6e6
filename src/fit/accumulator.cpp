#include "fit/accumulator.hpp"

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "fit/trainer.hpp"
#include "formula/syntax.hpp"
#include "passes/levels_and_periods.hpp"
#include "passes/missing_codes.hpp"
#include "time/derive.hpp"

namespace tamarack::internal {
namespace {

/// Why a margin cannot be streamed; empty if it can.
std::string obstacle_of(const Formula& formula, const Margin& margin) {
  if (std::visit([](const auto& effect) { return effect.state_size(); }, margin.effect) > 0) {
    return "must see all of a group's rows first";
  }
  std::string lack;
  for (int index = margin.first_axis; index < margin.first_axis + margin.axes; ++index) {
    const Axis& axis = formula.axes[index];
    const Input& input = formula.inputs[axis.input];
    if (input.reads_history()) return "reads earlier rows";
    if (input.kind == Input::Kind::cycle && !cycle_of(input.variable, {})) lack = "needs period=";
    if (input.has_levels() && input.stated_levels.empty()) lack = "needs levels=";
    if (margin.reads_range(axis) && is_missing(axis.min + axis.max)) lack = "needs min= and max=";
  }
  return lack;
}

void check_streamable(const Formula& formula, const FitOptions& options) {
  if (options.adapt) throw UsageError("an accumulator keeps no order of its rows, so it cannot adapt");
  for (const Term& term : formula.terms) {
    for (int margin = term.first_margin; margin < term.first_margin + term.margins; ++margin) {
      const std::string obstacle = obstacle_of(formula, formula.margins[margin]);
      if (obstacle.empty()) continue;
      reject_formula(formula.text, term.position,
                     "an accumulator cannot take " + in_quotes(term.label) + ", which " + obstacle);
    }
  }
  check_options(formula, options);
  const auto refuse = [](const std::string& what) {
    throw UsageError("an accumulator keeps no rows, so it cannot take " + what +
                     ", which needs a second pass over them");
  };
  if (formula.family.reweights()) refuse("the family " + formula.family.name());
  if (!formula.family.is_linear()) refuse("log() or log1p() around the target");
  if (formula.scale) refuse("the option scale");
  if (!options.from.empty() || !options.until.empty())
    throw UsageError("an accumulator takes every row that it is given, so it has no from or until");
  if (options.solving.solver == SolverChoice::cg)
    throw UsageError("an accumulator keeps no rows, so it cannot use the solver cg");
}

/// Only a calendar's length of the year depends on the data.
Basis frozen_basis(const Formula& formula, const UnitsByColumn& units) {
  return {formula, LevelsAndPeriodFinder(formula, infinity).finish({}, {"", units})};
}

/// Sums can be added only if each input counts alike in both: dates from one origin in one unit, or in one calendar.
void require_same_counting(const Formula& formula, const UnitsByColumn& ours, const UnitsByColumn& theirs) {
  for (const Input& input : formula.inputs) {
    const std::string& column = input.variable.column;
    const auto units_in = [&](const UnitsByColumn& all) { return all.contains(column) ? all.at(column) : TimeUnits(); };
    const auto step = input.variable.first_change();
    const auto year_in = [&](const UnitsByColumn& all) {
      return mean_year_days(TimeEncoding{"", all}.calendar_of(column));
    };
    if (step && step->is_calendar_part() ? year_in(ours) == year_in(theirs) : units_in(ours) == units_in(theirs))
      continue;
    throw Error("the rows that are added count the times of column " + in_quotes(column) +
                " in other units, or another calendar, than the accumulator's rows so far");
  }
}

/// Names the groups in `keys`, and returns each name's place among them.
std::vector<Index> sort_groups(const std::vector<Accumulator::Name>& names, GroupKeys& keys, Spellings spellings) {
  Table table(std::ssize(names));
  for (std::size_t key = 0; key < keys.columns.size(); ++key) {
    TextColumnBuilder labels;
    for (const Accumulator::Name& name : names) labels.add(name[key]);
    table.add(keys.columns[key], std::move(labels).finish());
  }
  Grouping grouping = discover_groups(table, keys, spellings);
  // The texts -0 and 0 are one number, but their sums are apart by now.
  if (keys.size() != table.rows() && spellings == Spellings::apart)
    grouping = discover_groups(table, keys, Spellings::deferred);
  if (keys.size() != table.rows()) throw Error("two groups have keys that are the same numbers, spelt differently");
  std::vector<Index> places(names.size());
  for (Index group = 0; group < keys.size(); ++group) places[grouping.row(grouping.groups[group].begin)] = group;
  return places;
}

}  // namespace

Accumulator::Accumulator(const Formula& formula, FitOptions options) : formula_(formula), options_(std::move(options)) {
  check_streamable(formula, options_);
  basis_ = frozen_basis(formula, {});
  sums_.equations = NormalEquations(basis_.size());
  static_cast<void>(plan_sums(ExecutionSpace(), 1));
}

DensePlan Accumulator::plan_sums(const ExecutionSpace& space, Index groups) const {
  const JobSize job{.groups = groups,
                    .rows_per_group = 0,
                    .workers = Workers(space).count(),
                    .memory = memory_budget(options_.solving.memory, {}),
                    .has_rows = false};
  return make_plan(basis_, job, options_.solving).dense.value_or(DensePlan{});
}

std::vector<Index> Accumulator::places_of(const ExecutionSpace& space, const std::vector<Name>& names) {
  const auto added = std::ranges::count_if(names, [&](const Name& name) { return !places_.contains(name); });
  sums_.equations.grow(space, std::ssize(places_) + added);
  std::vector<Index> places;
  for (const Name& name : names) {
    const auto [entry, is_new] = places_.try_emplace(name, places_.size());
    if (is_new) sums_.names.push_back(name);
    places.push_back(entry->second);
  }
  sums_.counts.resize(places_.size());
  sums_.ranges.resize(places_.size() * 2 * formula_.inputs.size(), missing);
  return places;
}

void Accumulator::count_rows(Index place, const RowCounts& more, const double* ranges) {
  RowCounts& own = sums_.counts[place];
  own = {own.rows + more.rows, own.dropped + more.dropped, std::min(own.least_weight, more.least_weight)};
  const Index width = 2 * std::ssize(formula_.inputs);
  for (Index i = 0; i < width; ++i) {
    double& end = sums_.ranges[place * width + i];
    end = i % 2 == 0 ? std::fmin(end, ranges[i]) : std::fmax(end, ranges[i]);
  }
}

void Accumulator::adopt_units(const UnitsByColumn& units) {
  if (sums_.has_rows() || units == sums_.units) return;
  basis_ = frozen_basis(formula_, units);
  sums_.units = units;
}

void Accumulator::add(const ExecutionSpace& space, const Dataset& dataset) {
  const Formula& formula = formula_;
  // Rows have no order here, so the time column is needed only where the formula reads it.
  FitOptions unordered = options_;
  unordered.gamma = 1;
  ShardRequest request = shard_to_fit(formula, unordered);
  std::erase_if(request.data.columns, [](const ColumnRequest& own) { return own.use == ColumnRequest::Use::presence; });
  if (sums_.has_rows()) request.trained_units = sums_.units;
  if (request.spellings == Spellings::apart) request.spellings = Spellings::deferred;
  const Shard shard(dataset, request, {});
  if (shard.source().rows == 0) return;
  Blocks blocks(space, shard, formula, {formula.target, options_.weights, {}});
  Workers workers(space);
  LevelsAndPeriodFinder finder(formula, infinity);
  MissingCodeWatch codes(shard, formula);
  const GroupStatistics statistics =
      find_group_statistics(workers, blocks, formula, [&](const LoadedBlock& block, const auto& usable) {
        finder.see(block.rows, usable);
        codes.see(block.table);
      });
  codes.finish(statistics);
  const std::vector<LevelsAndPeriod> found = finder.finish({}, shard.time_encoding());
  if (!request.trained_units) adopt_units(trained_units(shard, formula));
  if (found != basis_.levels_and_periods()) require_same_counting(formula, sums_.units, shard.time_encoding().own);
  blocks.index_levels(found);
  join_offsets(sums_.offsets, trained_offsets(shard, formula, options_));
  const GroupKeys& keys = shard.keys();
  const DensePlan plan = plan_sums(space, keys.size());
  if (last_places_.empty() || keys.labels != last_keys_.labels || keys.codes != last_keys_.codes) {
    std::vector<Name> names(keys.size());
    for (Index group = 0; group < keys.size(); ++group) {
      for (std::size_t key = 0; key < keys.columns.size(); ++key)
        names[group].push_back(keys.labels[key].name(keys.codes[key][group]));
    }
    last_places_ = places_of(space, names);
    last_keys_ = keys;
  }
  for (Index group = 0; group < keys.size(); ++group) statistics.totals(group).scale = 1;
  sums_.equations.add_rows(workers, blocks, basis_to_fit(basis_, statistics.ranges, {}), statistics,
                           list_of({0, keys.size()}), last_places_, plan.batch_groups, plan.spare_segments);
  for (Index group = 0; group < keys.size(); ++group) {
    const GroupTotals& own = statistics.totals(group);
    count_rows(last_places_[group], {own.rows, statistics.dropped[group], own.rows > 0 ? own.least_weight : infinity},
               row_of(statistics.ranges, group));
  }
  sums_.rows_without_key += shard.strays().without_key;
}

void Accumulator::add(const ExecutionSpace& space, const Sums& more) {
  if (more.has_rows()) {
    adopt_units(more.units);
    require_same_counting(formula_, sums_.units, more.units);
  }
  const std::vector<Index> places = places_of(space, more.names);
  Workers workers(space);
  sums_.equations.add(workers, more.equations, places);
  for (std::size_t group = 0; group < places.size(); ++group)
    count_rows(places[group], more.counts[group], more.ranges.data() + group * 2 * formula_.inputs.size());
  sums_.rows_without_key += more.rows_without_key;
  join_offsets(sums_.offsets, more.offsets);
}

Bytes Accumulator::signature() const {
  return pack(formula_.text, options_.group, options_.weights, options_.time_zone);
}

void Accumulator::require_alike(const Bytes& signature) const {
  if (signature != this->signature())
    throw UsageError(
        "accumulators must have the same formula, group keys and weights to be merged, and the same time zone");
}

void Accumulator::merge(const ExecutionSpace& space, const Accumulator& other) {
  if (&other == this) throw UsageError("an accumulator cannot be merged with itself");
  require_alike(other.signature());
  add(space, other.sums_);
}

Bytes Accumulator::packed(const ExecutionSpace& space) const {
  Packer packer;
  packer.put(signature());
  packer.put(sums_.names);
  packer.put(sums_.counts);
  packer.put(sums_.ranges);
  sums_.equations.pack_into(space, packer);
  packer.put(sums_.rows_without_key);
  packer.put(std::ssize(sums_.offsets));
  for (const auto& [column, own] : sums_.offsets) {
    packer.put(column);
    packer.put(own);
  }
  for (const auto& [column, own] : sums_.units) packer.put(std::vector{column, own.units, own.calendar});
  return std::move(packer).finish();
}

void Accumulator::add_packed(const ExecutionSpace& space, Bytes bytes) {
  Unpacker unpacker(std::move(bytes));
  require_alike(unpacker.get<Bytes>());
  Sums more{unpacker.get<std::vector<Name>>(), unpacker.get<std::vector<RowCounts>>(),
            unpacker.get<std::vector<double>>(), NormalEquations::unpack(space, basis_.size(), unpacker),
            unpacker.get<Index>()};
  for (auto left = unpacker.get<Index>(); left > 0; --left) {
    const auto column = unpacker.get<std::string>();
    more.offsets[column] = unpacker.get<std::vector<double>>();
  }
  while (!unpacker.at_end()) {
    const auto texts = unpacker.get<std::vector<std::string>>();
    more.units[texts[0]] = {texts[1], texts[2]};
  }
  add(space, more);
}

Accumulator Accumulator::merged(const ExecutionSpace& space, const Communicator& ranks) const {
  Bytes all;
  ranks.collective_try([&] { all = packed(space); });
  all = ranks.merge_all(std::move(all), [&](Bytes earlier, Bytes later) {
    Accumulator both(formula_, options_);
    both.add_packed(space, std::move(earlier));
    both.add_packed(space, std::move(later));
    return both.packed(space);
  });
  Accumulator result(formula_, options_);
  ranks.collective_try([&] { result.add_packed(space, std::move(all)); });
  return result;
}

Model Accumulator::solve(const ExecutionSpace& space) const {
  if (!sums_.has_rows()) throw Error("the accumulator has no usable row");
  const Index groups = std::ssize(sums_.names);
  const Index width = 2 * std::ssize(formula_.inputs);
  Model model{options_, basis_,     {options_.group, {}, {}}, {0, groups}, {}, false, sums_.rows_without_key,
              {},       sums_.units};
  model.offsets = sums_.offsets;
  const std::vector<Index> places = sort_groups(sums_.names, model.keys, spellings_under(options_.rules));
  TrainingSet training{.statistics = {allocate<HostArray<GroupTotals>>("totals", groups),
                                      allocate<HostMatrix<double>>("ranges", groups, width),
                                      std::vector<Index>(groups),
                                      {},
                                      std::vector<double>(groups)},
                       .equations = NormalEquations(basis_.size()),
                       .memory = memory_budget(options_.solving.memory, {})};
  Workers workers(space);
  training.equations.grow(space, groups);
  training.equations.add(workers, sums_.equations, places);
  const auto units = on_host(space, sums_.equations.units());
  const std::vector<double> weights = sums_.equations.weight_sums(workers);
  for (Index group = 0; group < groups; ++group) {
    const RowCounts& own = sums_.counts[group];
    training.statistics.totals(places[group]) = {own.rows, own.least_weight, units(group).centre, 1};
    training.statistics.dropped[places[group]] = own.dropped;
    training.statistics.mean_weights[places[group]] = weights[group] / static_cast<double>(own.rows);
    std::copy_n(sums_.ranges.data() + group * width, width, row_of(training.statistics.ranges, places[group]));
  }
  for (const RowCounts& own : sums_.counts)
    training.rows_per_group += static_cast<double>(own.rows) / static_cast<double>(groups);
  collapse_rounding(formula_, training.statistics.ranges);
  FitMonitor nobody;
  fit_groups(space, training, model, nobody);
  return model;
}

}  // namespace tamarack::internal
