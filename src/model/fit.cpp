#include "model/fit.hpp"

#include <algorithm>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/random.hpp"
#include "core/text.hpp"
#include "design/facts.hpp"
#include "design/learn.hpp"
#include "effects/axis_range.hpp"
#include "model/solve_groups.hpp"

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
  const bool tuned = !options.ap && std::ranges::count(formula.stated_ap, std::optional<double>()) > 0;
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

ShardRequest shard_to_fit(const Formula& formula, const FitOptions& options,
                          const std::vector<ColumnRequest>& requests) {
  return {options.group,
          names_of(requests),
          solve_cost(formula, options),
          formula.reads_history() ? Cuts::by_time : Cuts::anywhere,
          nullptr,
          {},
          options.time};
}

UnitsByColumn trained_units(const Shard& shard, const Formula& formula) {
  const std::string& time = shard.clocks().time;
  UnitsByColumn units = shard.clocks().own;
  if (std::ranges::count(names_of(input_columns(formula, time)), time) == 0 || units.contains(time)) return units;
  // Each block checks only that its own times have one form.
  std::vector<Index> forms(4);
  shard.ranks().together([&] {
    for (const Span& chunk : shard.source().chunks) {
      const Column column = shard.source().read(chunk, {time})[time];
      if (column.is_text() && !column.texts().empty())
        forms[static_cast<std::size_t>(parse_time(column.texts()[0], {}).form)] = 1;
    }
  });
  forms = shard.ranks().sum(forms);
  if (formula.reads_history() && std::count(forms.begin() + 1, forms.end(), 0) < 2) {
    throw Error("the time column " + in_quotes(time) +
                " mixes numbers, dates with an offset and dates with none, which cannot be ordered");
  }
  const bool with_offsets = forms[static_cast<std::size_t>(Time::Form::with_offset)] > 0;
  if (with_offsets || forms[static_cast<std::size_t>(Time::Form::wall_clock)] > 0)
    units[time] = TimeUnits::of_text(with_offsets);
  return units;
}

Trainer::Trainer(const ExecutionSpace& space, const Shard& shard, const Formula& formula, const FitOptions& options,
                 const RowSelector& selector, bool repeats)
    : space_(space),
      shard_(shard),
      formula_(formula),
      blocks_(shard.ranks().make_together(
          [&] { return Blocks(space, shard, formula, {formula.target, options.weights, {}}); })),
      repeats_(repeats),
      memory_(memory_budget(options.solving.memory, shard.ranks())),
      blank_{options, {}, shard.keys(), shard.groups(), {}, !shard.team().is_root()} {
  check_options(formula, options);
  if (shard.source().rows == 0) throw Error("the table has no rows");
  const RowSelector span = rows_between(shard.clocks(), options.from, options.until);
  blocks_.select(selector ? selector : span);
  blank_.units = trained_units(shard, formula);
  survey_rows();
  const Shard::Strays strays = shard.strays(span);
  blank_.rows_without_key = strays.without_key;
  blank_.rows_without_time = strays.without_time;
}

void Trainer::survey_rows() {
  const Communicator& ranks = shard_.ranks();
  FactFinder facts(formula_, memory_ / 2);

  TailCollector tails(memory_);
  ranks.together([&] {
    Workers workers(space_);
    survey_ =
        survey_groups(workers, blocks_, std::ssize(formula_.inputs), [&](const LoadedBlock& block, const auto& usable) {
          facts.see(block.rows, usable);

          if (block.history) tails.add(tail_of(block, *block.history, formula_, on_host(space_, usable)));
        });
  });
  if (formula_.reads_history()) ranks.together([&] { blank_.history = tails.finish(shard_.team()); });
  sum_up_survey();
  if (usable_rows_ == 0) {
    const bool lags =
        std::ranges::any_of(formula_.inputs, [](const Input& input) { return input.variable.is_lagged(); });
    throw NoUsableRow(std::string("no row") + (blocks_.selects() ? " in that span of time" : "") +
                      " is usable: each lacks its target, its weight, an input or a group key, or has weight 0" +
                      (lags ? "; a lag needs a row of the same group, exactly that much earlier" : ""));
  }
  facts_ = facts.finish(ranks, shard_.clocks());
  ranks.together([&] { blocks_.index_levels(facts_); });
}

void Trainer::move_to(const RowSelector& selector, const RowSelector& added) {
  const Survey before = survey_;
  const std::vector<InputFacts> facts_before = facts_;
  state_.reset();
  shard_.ranks().together([&] { blocks_.select(selector); });
  survey_rows();
  shard_.ranks().together([&] {
    if (added && has_grams() && shard_.team().size() == 1 &&
        std::ranges::equal(facts_, facts_before,
                           [](const InputFacts& a, const InputFacts& b) { return a.is_like(b); })) {
      grow_grams(before, added);
      blocks_.select(selector);
    } else {
      kept_ = {};
    }
  });
}

void Trainer::grow_grams(const Survey& before, const RowSelector& added) {
  const Basis basis(formula_, facts_);
  std::vector<Index> growing;
  for (Index group = 0; group < std::ssize(kept_.has); ++group) {
    kept_.has[group] = kept_.has[group] && basis.state_size() == 0 &&
                       scale_alike(formula_, row_of(before.ranges, group), row_of(survey_.ranges, group));
    if (kept_.has[group]) growing.push_back(group);
  }
  if (growing.empty()) return;
  blocks_.select(added);
  const Plan plan = plan_for(basis, 0);
  const Index most = plan.dense.value_or(DensePlan{}).batch_groups;
  Workers workers(space_, plan.worker_memory);
  const auto totals_before = on_device(space_, before.totals);
  const Design design{
      Layout(space_, basis), {}, on_device(space_, survey_.ranges), {}, on_device(space_, survey_.totals)};
  Passes passes(space_, blocks_, basis, design, [](Index /*rows*/) {});
  const auto batch = allocate<Matrix<double>>("added_grams", most, kept_.grams.extent(1));
  for (const Span& part : cut_evenly({0, std::ssize(growing)}, most)) {
    const std::vector groups(growing.begin() + part.begin, growing.begin() + part.end);
    passes.grams(workers, groups, 0, batch);
    kept_.grow(workers, groups, batch, basis.size(), totals_before, design.totals);
  }
}

void Trainer::sum_up_survey() {
  usable_rows_ = 0;
  checksum_ = 0;
  for (Index group = 0; !blank_.is_copy && group < shard_.groups().size(); ++group) {
    usable_rows_ += survey_.totals(group).rows;
    checksum_ += RandomStream(shard_.groups().begin + group, survey_.dropped[group]).bits(survey_.checksums[group]);
  }
  usable_rows_ = shard_.ranks().sum(usable_rows_);
  checksum_ = shard_.ranks().sum_checksums(checksum_);
}

Plan Trainer::plan_for(const Basis& basis, Index knobs) const {
  const FitOptions& options = blank_.options;
  const JobSize job{shard_.groups().size(),
                    static_cast<double>(usable_rows_) / static_cast<double>(blank_.groups()),
                    Workers(space_).count(),
                    memory_,
                    shard_.bytes() + static_cast<double>(shard_.groups().size()) * bytes_per_group(basis, options),
                    knobs,
                    options.covariance,
                    repeats_ || (options.pool && knobs > 0)};
  return make_plan(basis, job, options.solving);
}

Model Trainer::fit(const Formula& formula, FitMonitor& monitor) {
  Model model = blank_;
  std::vector<Knob> knobs;
  Plan plan;
  shard_.ranks().together([&] {
    model.basis = Basis(formula, facts_);
    knobs = find_knobs(model.basis, model.options.ap);
    plan = plan_for(model.basis, std::ssize(knobs));
    model.fits = start_fits(model.basis, model.options, survey_);
  });
  if (!state_) {
    shard_.ranks().together([&] { learn_state(model.basis, blocks_, survey_, memory_ / 2, model.fits.state); });
    state_ = model.fits.state;
  }
  model.fits.state = *state_;
  solve_groups({space_, blocks_, survey_, plan, knobs, kept_, checksum_}, model, monitor);
  const auto share = [&](auto, auto, const auto& field) {
    shard_.team().broadcast(field.data(), field.size() * sizeof(*field.data()));
  };
  for_each_field(model.basis, model.options, share, model.fits);
  return model;
}

Model Trainer::fit(const Formula& formula) {
  FitMonitor nobody;
  return fit(formula, nobody);
}

Model gather_model(Model model, const Communicator& ranks) {
  if (ranks.size() == 1) return model;
  HostFits all;
  ranks.together([&] { all = allocate_fits<Kokkos::HostSpace>(model.basis, model.options, model.groups()); });
  const auto gather = [&](auto, auto, const auto& own, const auto& joined) {
    std::ranges::copy(ranks.gather_all(std::vector(own.data(), own.data() + (model.is_copy ? 0 : own.size()))),
                      joined.data());
  };
  for_each_field(model.basis, model.options, gather, model.fits, all);
  model.history =
      merge_tables(model.is_copy ? Table() : model.history, [](const Table& table) { return table; }, ranks);
  model.fits = all;
  model.held = {0, model.groups()};
  model.is_copy = false;
  return model;
}

Model fit(const ExecutionSpace& space, const Table& table, const Formula& formula, const FitOptions& options) {
  const Shard shard(Source::of(table), shard_to_fit(formula, options, columns_to_fit(formula, options)), {});
  return Trainer(space, shard, formula, options).fit(formula);
}

}  // namespace tamarack::internal
