#include "fit/trainer.hpp"

#include <algorithm>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/random.hpp"
#include "core/text.hpp"
#include "data/look_alikes.hpp"
#include "fit/scale_model.hpp"
#include "forecast/learning.hpp"
#include "passes/levels_and_periods.hpp"
#include "passes/missing_codes.hpp"
#include "shard/time_survey.hpp"
#include "terms/axis_range.hpp"

namespace tamarack::internal {
namespace {

/// A rough count of what a solve costs, in rows. The levels of categories are not known yet.
double solve_cost(const Formula& formula, const FitOptions& options) {
  double columns = 1;
  double nonzeros = 2;
  for (const Term& term : formula.terms) {
    double own_columns = 1;
    double own_nonzeros = 1;
    for (int margin = term.first_margin; margin < term.first_margin + term.margins; ++margin) {
      const Shape shape = std::visit([](const auto& effect) { return effect.shape(); }, formula.margins[margin].effect);
      own_columns *= static_cast<double>(std::max<Index>(1, shape.columns));
      own_nonzeros *= static_cast<double>(std::max<Index>(1, shape.nonzeros()));
    }
    columns += own_columns;
    nonzeros += own_nonzeros;
  }
  const bool tuned = std::ranges::any_of(formula.penalties, [&](const StatedPenalty& own) {
    return penalty_source(own, options) == PenaltySource::tuned;
  });
  const double dense =
      (tuned ? 30 : 1) * (std::pow(columns, 3) + 100 * columns * columns) / (nonzeros * nonzeros + 1000);
  // On the matrix-free path, each iteration costs a few rows per coefficient.
  return columns > 1500 ? std::min(dense, columns) : dense;
}

Table tail_of(const LoadedBlock& block, const History& history, const Formula& formula,
              const HostArray<std::uint8_t>& usable) {
  std::vector<History::Part> parts(block.table.rows(), History::Part::none);
  block.grouping.for_rows([&](Index /*group*/, Index row) {
    parts[row] = usable(row) == 0 ? History::Part::selected : History::Part::trained;
  });
  return history.tail(formula, parts);
}

/// Whether a row has the same columns of Φ under both ranges.
bool scale_alike(const Formula& formula, const double* before, const double* after) {
  return std::ranges::all_of(formula.margins, [&](const Margin& margin) {
    const auto first = formula.axes.begin() + margin.first_axis;
    return std::all_of(first, first + margin.axes, [&](const Axis& axis) {
      const AxisRange then(axis, before);
      const AxisRange now(axis, after);
      return then.input_is_constant == now.input_is_constant &&
             (!margin.reads_range(axis) || (then.low == now.low && then.high == now.high));
    });
  });
}

}  // namespace

ShardRequest shard_to_fit(const Formula& formula, const FitOptions& options) {
  const bool is_ordered = measures_correlation(formula, options);
  const double row_bytes = derived_row_bytes(formula) + (is_ordered ? TimeOrder::row_bytes : 0);
  ShardRequest request{.data = {columns_to_fit(formula, options), options.time, options.solving.memory, row_bytes},
                       .key_columns = options.group,
                       .solve_cost = solve_cost(formula, options),
                       .cuts = is_ordered || formula.needs_order() ? Cuts::by_time : Cuts::anywhere,
                       .time_rules = time_rules(formula, options),
                       .spellings = spellings_under(options.rules),
                       .joins_series = reads_across_groups(formula, options)};
  request.data.listed = MissingValues(options);
  return request;
}

UnitsByColumn trained_units(const Shard& shard, const Formula& formula) {
  const std::string& time = shard.time_encoding().time;
  UnitsByColumn units = shard.time_encoding().own;
  if (std::ranges::count(names_of(input_columns(formula, time)), time) == 0 || units.contains(time)) return units;
  // Each block checks only that its own times have one form.
  std::vector<Index> forms(4);
  shard.ranks().collective_try([&] {
    for (const Span& chunk : shard.source().chunks) {
      const Column column = shard.source().read(chunk, {time})[time];
      if (column.is_text() && !column.texts().empty())
        forms[static_cast<std::size_t>(parse_time(column.texts()[0], {}).form)] = 1;
    }
  });
  forms = shard.ranks().sum(forms);
  if (formula.needs_order() && std::count(forms.begin() + 1, forms.end(), 0) < 2) {
    throw Error("the time column " + in_quotes(time) +
                " mixes numbers, dates with an offset and dates with none, which cannot be ordered");
  }
  const bool with_offsets = forms[static_cast<std::size_t>(Time::Form::with_offset)] > 0;
  if (with_offsets || forms[static_cast<std::size_t>(Time::Form::wall_clock)] > 0 ||
      shard.time_encoding().has_eight_digits)
    units[time] = TimeUnits::of_text(with_offsets || shard.time_encoding().zone.is_stated());
  return units;
}

OffsetsByColumn trained_offsets(const Shard& shard, const Formula& formula, const FitOptions& options) {
  return offsets_in(shard.source(), columns_on_own_clock(formula, options), shard.ranks());
}

Trainer::Trainer(const ExecutionSpace& space, const Shard& shard, const Formula& formula, const FitOptions& options,
                 const RowSelector& selector, bool repeats)
    : space_(space),
      shard_(shard),
      formula_(formula),
      blocks_(shard.ranks().collective_make(
          [&] { return Blocks(space, shard, formula, {formula.target, options.weights, {}}); })),

      blank_{options, {}, shard.keys(), shard.groups(), {}, !shard.team().is_root()} {
  blank_.options.group = shard.keys().columns;
  training_.blocks = &blocks_;
  training_.memory = memory_budget(options.solving.memory, shard.ranks());
  training_.repeats = repeats;
  check_options(formula, blank_.options);
  blank_.options.horizon = settle_horizon(formula, options, shard.time_encoding());
  if (shard.source().rows == 0) throw Error("the table has no rows");
  const RowSelector span = rows_between(shard.time_encoding(), options.from, options.until);
  blocks_.select(selector ? selector : span);
  blank_.units = trained_units(shard, formula);
  blank_.offsets = trained_offsets(shard, formula, blank_.options);
  read_statistics();
  for (std::size_t key = 0; options.rules > 1 && key < shard.keys().labels.size(); ++key)
    refuse_look_alikes(shard.keys().labels[key], shard.keys().columns[key]);
  for (std::size_t input = 0; options.rules > 1 && input < formula.inputs.size(); ++input)
    refuse_look_alikes(levels_and_periods_[input].levels, formula.inputs[input].name());
  const Shard::Strays strays = shard.strays(span);
  blank_.rows_without_key = strays.without_key;
  blank_.rows_without_time = strays.without_time;
  blank_.repeated_rows = shard.ranks().sum(blocks_.repeated_rows());
}

void Trainer::read_statistics() {
  const Communicator& ranks = shard_.ranks();
  LevelsAndPeriodFinder finder(formula_, training_.memory / 2);
  TailCollector tails(shard_.series(), training_.memory);
  MissingCodeWatch codes(shard_, formula_);
  GroupStatistics& statistics = training_.statistics;
  ranks.collective_try([&] {
    if (blocks_.learn_usual_steps()) training_.equations = NormalEquations();
    Workers workers(space_);
    statistics = find_group_statistics(workers, blocks_, formula_, [&](const LoadedBlock& block, const auto& usable) {
      finder.see(block.rows, usable);
      codes.see(block.table);
      if (block.history) tails.add(tail_of(block, *block.history, formula_, on_host(space_, usable)));
    });
  });
  codes.finish(statistics);
  if (formula_.reads_history()) ranks.collective_try([&] { blank_.history = tails.finish(shard_.team()); });
  Index usable_rows = 0;
  std::uint64_t checksum = 0;
  for (Index group = 0; !blank_.is_replica && group < shard_.groups().size(); ++group) {
    usable_rows += statistics.totals(group).rows;
    checksum +=
        RandomStream(shard_.groups().begin + group, statistics.dropped[group]).bits(statistics.checksums[group]);
  }
  usable_rows = ranks.sum(usable_rows);
  training_.checksum = ranks.sum_checksums(checksum);
  training_.rows_per_group = static_cast<double>(usable_rows) / static_cast<double>(blank_.groups());
  if (usable_rows == 0) {
    const bool lags =
        std::ranges::any_of(formula_.inputs, [](const Input& input) { return input.variable.is_lagged(); });
    throw NoUsableRow(std::string("no row") + (blocks_.selects() ? " in that span of time" : "") +
                      " is usable: each lacks its target, its weight, an input or a group key, or has weight 0" +
                      (lags ? "; a lag needs a row of the same group, exactly that much earlier" : ""));
  }
  levels_and_periods_ = finder.finish(ranks, shard_.time_encoding());
  collapse_rounding(formula_, statistics.ranges);
  std::vector<Index> crowded(formula_.inputs.size());
  for (std::size_t i = 0; i < statistics.crowded.size(); ++i)
    crowded[i % crowded.size()] += statistics.crowded.data()[i];
  crowded = ranks.sum(crowded);
  for (std::size_t input = 0; input < crowded.size(); ++input)
    levels_and_periods_[input].is_crowded = crowded[input] > 0;
  ranks.collective_try([&] { blocks_.index_levels(levels_and_periods_); });
  training_.own_levels = find_own_levels(blocks_, formula_, levels_and_periods_);
}

void Trainer::move_to(const RowSelector& selector, const RowSelector& added) {
  const HostMatrix<double> ranges_before = training_.statistics.ranges;
  const std::vector<LevelsAndPeriod> levels_before = levels_and_periods_;
  training_.state.reset();
  shard_.ranks().collective_try([&] { blocks_.select(selector); });
  read_statistics();
  shard_.ranks().collective_try([&] {
    if (added && has_grams() && shard_.team().size() == 1 && levels_and_periods_ == levels_before) {
      grow_grams(ranges_before, added);
      blocks_.select(selector);
    } else {
      training_.equations = NormalEquations();
    }
  });
}

void Trainer::grow_grams(const HostMatrix<double>& ranges_before, const RowSelector& added) {
  const GroupStatistics& statistics = training_.statistics;
  const Basis basis = basis_to_fit({formula_, levels_and_periods_}, statistics.ranges, {});
  NormalEquations& kept = training_.equations;
  std::vector<Index> growing;
  for (Index group = 0; group < kept.size(); ++group) {
    const bool grows = kept.has(group) && basis.state_size() == 0 &&
                       scale_alike(formula_, row_of(ranges_before, group), row_of(statistics.ranges, group));
    grows ? growing.push_back(group) : kept.forget(group);
  }
  if (growing.empty()) return;
  blocks_.select(added);
  const Plan plan = plan_fit(space_, training_, basis, blank_.options, 0);
  Workers workers(space_, plan.worker_memory);
  kept.add_rows(workers, blocks_, basis, statistics, growing, growing, plan.dense.value_or(DensePlan{}).batch_groups,
                0);
}

Model Trainer::fit(const Formula& formula, FitMonitor& monitor) {
  Model model = blank_;
  shard_.ranks().collective_try([&] { model.basis = Basis(formula, levels_and_periods_); });
  Basis narrow = std::exchange(model.basis, basis_to_fit(model.basis, training_.statistics.ranges, shard_.ranks()));
  formula.scale ? fit_with_scale(space_, training_, model, monitor) : fit_groups(space_, training_, model, monitor);
  model.basis = std::move(narrow);
  if (blocks_.usual_steps().size() > 0) model.fits.usual_step = blocks_.usual_steps();
  if (formula.adapts) shard_.ranks().collective_try([&] { start_adapting(space_, model, blocks_); });
  return model;
}

Model gather_model(Model model, const Communicator& ranks) {
  if (ranks.size() == 1) return model;
  HostFits all;
  ranks.collective_try([&] { all = allocate_fits(model.basis, model.options, model.groups()); });
  const auto gather = [&](const ResultField& /*field*/, const auto& own, const auto& joined) {
    std::ranges::copy(ranks.gather_all(std::vector(own.data(), own.data() + (model.is_replica ? 0 : own.size()))),
                      joined.data());
  };
  for_each_result(gather, model.fits, all);
  model.history =
      merge_tables(model.is_replica ? Table() : model.history, [](const Table& table) { return table; }, ranks);
  if (model.options.adapt) model.adaptive = gather_states(model, ranks);
  model.fits = all;
  model.held = {0, model.groups()};
  model.is_replica = false;
  return model;
}

Model fit(const ExecutionSpace& space, const Dataset& dataset, const Formula& formula, const FitOptions& options,
          const Communicator& ranks, FitMonitor& monitor) {
  ranks.collective_try([&] { check_options(formula, options); });
  const Shard shard(dataset, shard_to_fit(formula, options), ranks);
  return Trainer(space, shard, formula, options).fit(formula, monitor);
}

}  // namespace tamarack::internal
