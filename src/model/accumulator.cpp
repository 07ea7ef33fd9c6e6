#include "model/accumulator.hpp"

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "design/facts.hpp"
#include "formula/syntax.hpp"
#include "model/fit.hpp"
#include "model/pool.hpp"
#include "table/derive.hpp"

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

Basis frozen_basis(const Formula& formula, const FitOptions& options) {
  for (const Term& term : formula.terms) {
    for (int margin = term.first_margin; margin < term.first_margin + term.margins; ++margin) {
      const std::string obstacle = obstacle_of(formula, formula.margins[margin]);
      if (obstacle.empty()) continue;
      reject_formula(formula.text, term.position,
                     "an accumulator cannot take " + in_quotes(term.label) + ", which " + obstacle);
    }
  }
  check_options(formula, options);
  if (!options.from.empty() || !options.until.empty())
    throw UsageError("an accumulator takes every row that it is given, so it has no from or until");
  if (options.solving.solver == SolverChoice::cg)
    throw UsageError("an accumulator keeps no rows, so it cannot use the solver cg");
  Basis basis(formula, FactFinder(formula, infinity).finish({}));
  static_cast<void>(plan_from_grams(basis, {1, 0, 1, memory_budget(options.solving.memory, {})}));
  return basis;
}

/// Names the groups in `keys`, and returns each name's place among them.
std::vector<Index> sort_groups(const std::vector<Accumulator::Name>& names, GroupKeys& keys) {
  Table table(std::ssize(names));
  for (std::size_t key = 0; key < keys.columns.size(); ++key) {
    TextColumnBuilder labels;
    for (const Accumulator::Name& name : names) labels.add(name[key]);
    table.add(keys.columns[key], std::move(labels).finish());
  }
  const Grouping grouping = discover_groups(table, keys);
  if (keys.size() != table.rows()) throw Error("two groups have keys that are the same numbers, spelt differently");
  std::vector<Index> places(names.size());
  for (Index group = 0; group < keys.size(); ++group) places[grouping.row(grouping.groups[group].begin)] = group;
  return places;
}

Survey survey_of(const ExecutionSpace& space, const GramSums& sums, Index inputs) {
  Survey survey{allocate<HostArray<GroupTotals>>("totals", sums.size()),
                allocate<HostMatrix<double>>("ranges", sums.size(), 2 * inputs),
                {},
                {}};
  std::ranges::copy(sums.ranges, survey.ranges.data());
  const auto units = on_host(space, sums.units);
  for (Index group = 0; group < sums.size(); ++group) {
    survey.totals(group) = {sums.counts[group].rows, sums.counts[group].least_weight, units(group).centre, 1};
    survey.dropped.push_back(sums.counts[group].dropped);
  }
  return survey;
}

}  // namespace

Accumulator::Accumulator(const Formula& formula, FitOptions options)
    : options_(std::move(options)), basis_(frozen_basis(formula, options_)), sums_(basis_, 0) {}

std::vector<Accumulator::Name> Accumulator::names() const {
  std::vector<Name> names(places_.size());
  for (const auto& [name, place] : places_) names[place] = name;
  return names;
}

std::vector<Index> Accumulator::places_of(const ExecutionSpace& space, const std::vector<Name>& names) {
  const auto added = std::ranges::count_if(names, [&](const Name& name) { return !places_.contains(name); });
  sums_.grow(space, sums_.size() + added);
  std::vector<Index> places(names.size());
  std::ranges::transform(names, places.begin(),
                         [&](const Name& name) { return places_.try_emplace(name, places_.size()).first->second; });
  return places;
}

void Accumulator::add(const ExecutionSpace& space, const Table& table) {
  if (table.rows() == 0) return;
  const Formula& formula = basis_.formula();
  const Shard shard(Source::of(table), {options_.group, {}, {}}, {});
  Blocks blocks(space, shard, formula, {formula.target, options_.weights, {}});
  Workers workers(space);
  FactFinder facts(formula, infinity);
  const Survey survey =
      survey_groups(workers, blocks, std::ssize(formula.inputs),
                    [&](const LoadedBlock& block, const auto& usable) { facts.see(block.rows, usable); });
  blocks.index_levels(facts.finish({}));

  const GroupKeys& keys = shard.keys();
  if (last_places_.empty() || keys.labels != last_keys_.labels || keys.codes != last_keys_.codes) {
    std::vector<Name> names(keys.size());
    for (Index group = 0; group < keys.size(); ++group) {
      for (std::size_t key = 0; key < keys.columns.size(); ++key)
        names[group].push_back(keys.labels[key].name(keys.codes[key][group]));
    }
    last_places_ = places_of(space, names);
    last_keys_ = keys;
  }
  const auto totals = on_device(space, survey.totals);
  Passes passes(space, blocks, basis_, {Layout(space, basis_), {}, on_device(space, survey.ranges), {}, totals},
                [](Index /*rows*/) {});
  const DensePlan plan =
      plan_from_grams(basis_, {keys.size(), 0, workers.count(), memory_budget(options_.solving.memory, {})})
          .dense.value_or(DensePlan{});
  GramSums batch(basis_, plan.batch_groups + plan.spare_segments);
  for (const Span& groups : cut_evenly({0, keys.size()}, plan.batch_groups)) {
    passes.grams(workers, list_of(groups), plan.spare_segments, batch.grams);
    batch.units = Array<GroupTotals>(totals.data() + groups.begin, groups.size());
    batch.ranges.assign(row_of(survey.ranges, groups.begin), row_of(survey.ranges, groups.end));
    for (Index group = groups.begin; group < groups.end; ++group) {
      const GroupTotals& own = survey.totals(group);
      batch.counts[group - groups.begin] = {own.rows, survey.dropped[group],
                                            own.rows > 0 ? own.least_weight : infinity};
    }
    sums_.add(workers, batch, {last_places_.begin() + groups.begin, last_places_.begin() + groups.end});
  }
  rows_without_key_ += shard.strays().without_key;
}

void Accumulator::add(const ExecutionSpace& space, const std::vector<Name>& names, const GramSums& sums,
                      Index rows_without_key) {
  Workers workers(space);
  sums_.add(workers, sums, places_of(space, names));
  rows_without_key_ += rows_without_key;
}

Bytes Accumulator::signature() const { return pack(basis_.formula().text, options_.group, options_.weights); }

void Accumulator::require_alike(const Bytes& signature) const {
  if (signature != this->signature())
    throw UsageError("accumulators must have the same formula, group keys and weights to be merged");
}

void Accumulator::merge(const ExecutionSpace& space, const Accumulator& other) {
  if (&other == this) throw UsageError("an accumulator cannot be merged with itself");
  require_alike(other.signature());
  add(space, other.names(), other.sums_, other.rows_without_key_);
}

Bytes Accumulator::packed(const ExecutionSpace& space) const {
  Packer packer;
  packer.put(signature());
  packer.put(names());
  packer.put(rows_without_key_);
  sums_.pack_into(space, packer);
  return std::move(packer).finish();
}

void Accumulator::add_packed(const ExecutionSpace& space, Bytes bytes) {
  Unpacker unpacker(std::move(bytes));
  require_alike(unpacker.get<Bytes>());
  const auto names = unpacker.get<std::vector<Name>>();
  const auto without_key = unpacker.get<Index>();
  GramSums sums(basis_, 0);
  sums.unpack_from(space, unpacker);
  add(space, names, sums, without_key);
}

Accumulator Accumulator::merged(const ExecutionSpace& space, const Communicator& ranks) const {
  Bytes all;
  ranks.together([&] { all = packed(space); });
  all = ranks.merge_all(std::move(all), [&](Bytes earlier, Bytes later) {
    Accumulator both(basis_.formula(), options_);
    both.add_packed(space, std::move(earlier));
    both.add_packed(space, std::move(later));
    return both.packed(space);
  });
  Accumulator result(basis_.formula(), options_);
  ranks.together([&] { result.add_packed(space, std::move(all)); });
  return result;
}

Model Accumulator::solve(const ExecutionSpace& space) const {
  if (std::ranges::all_of(sums_.counts, [](const RowCounts& own) { return own.rows == 0; })) {
    throw Error("the accumulator has no usable row");
  }
  Model model{options_, basis_, {options_.group, {}, {}}, {0, sums_.size()}, {}, false, rows_without_key_};
  Workers workers(space);
  GramSums sorted(basis_, 0);
  sorted.grow(space, sums_.size());
  sorted.add(workers, sums_, sort_groups(names(), model.keys));
  const Survey survey = survey_of(space, sorted, std::ssize(basis_.formula().inputs));
  const std::vector<Knob> knobs = find_knobs(basis_, options_.ap);
  const double results = static_cast<double>(sums_.size()) * bytes_per_group(basis_, options_);
  const Plan plan = plan_from_grams(basis_, {sums_.size(), 0, workers.count(),
                                             memory_budget(options_.solving.memory, {}), results, std::ssize(knobs)});
  model.fits = start_fits(basis_, options_, survey);

  const Design design{Layout(space, basis_), {}, on_device(space, survey.ranges), {}, on_device(space, survey.totals)};
  KeptGrams kept{sorted.grams, std::vector<bool>(sums_.size(), true)};
  Milestones none;
  const Training training{space, basis_, design, nullptr, options_, plan, knobs, kept, none};
  const std::vector<Index> pending = groups_to_solve(model.fits);
  const std::unique_ptr<Route> route = dense_route(training, model.fits);
  if (options_.pool && !knobs.empty()) tune_pooled(training, *route, pending, model.fits, {});
  route->solve(pending, !options_.pool && !knobs.empty(), [](const std::vector<Index>& /*groups*/) {});
  return model;
}

}  // namespace tamarack::internal
