#include "model/fit.hpp"

#include <algorithm>

#include <tamarack/error.hpp>

#include "cluster/partition.hpp"
#include "design/canonical_order.hpp"
#include "design/facts.hpp"
#include "design/history.hpp"
#include "design/learn.hpp"
#include "effects/axis_range.hpp"
#include "model/pool.hpp"

namespace tamarack {
namespace {

/// The share of a rank's memory that the solver may take. The rest is for the table and the system.
constexpr double solver_share = 0.75;

Status first_status(const Formula& formula, const GroupTotals& totals, const double* ranges) {
  if (totals.rows == 0) return Status::empty;
  const bool inverted =
      std::ranges::any_of(formula.axes, [&](const Axis& axis) { return AxisRange(axis, ranges).is_inverted(); });
  return inverted ? Status::outside_range : Status::ok;
}

void solve_groups(const Training& training, HostFits& fits, const Communicator& ranks) {
  std::vector<Index> pending = list_of({0, std::ssize(training.positions)});
  std::erase_if(pending, [&](Index group) { return fits.status(group) != Status::ok; });
  const bool iterative = training.plan.solver != Solver::direct;
  const bool pooled = !training.knobs.empty() && training.options.pool;
  const bool tune = !training.knobs.empty() && !pooled;
  std::unique_ptr<Route> route;
  ranks.together([&] { route = iterative ? iterative_route(training, fits) : dense_route(training, fits); });
  if (pooled) tune_pooled(training, *route, pending, fits, ranks);
  ranks.together([&] {
    route->solve(pending, tune);
    route.reset();
    std::erase_if(pending, [&](Index group) { return fits.status(group) == Status::ok; });
    if (iterative && training.plan.dense && !pending.empty()) dense_route(training, fits)->solve(pending, tune);
  });
}

HostFits gather_fits(const Model& model, const Communicator& ranks) {
  if (ranks.size() == 1) return model.fits;
  HostFits all;
  ranks.together([&] {
    all = allocate_fits<Kokkos::HostSpace>(model.basis, model.options, ranks.is_root() ? model.groups() : 0);
  });
  const auto gather = [&](auto, auto, const auto& mine, const auto& joined) {
    ranks.gather(mine.data(), mine.size() * sizeof(*mine.data()), joined.data());
  };
  for_each_field(model.basis, model.options, gather, model.fits, all);
  return all;
}

}  // namespace

Trainer::Trainer(const ExecutionSpace& space, const Table& table, const Formula& formula, const FitOptions& options,
                 const Communicator& ranks, const RowSelection& selected, bool repeats)
    : space_(space), ranks_(ranks), repeats_(repeats), blank_{options, {}, {options.group, {}, {}}, {}} {
  check_options(formula, options);
  if (table.rows() == 0) throw Error("the table has no rows");
  Timeline::Tail tail;
  ranks.together([&] {
    grouping_ = discover_groups(table, blank_.keys);
    const auto timeline = timeline_for(formula, table, options.time, grouping_, blank_.keys);
    if (!selected.empty()) grouping_ = grouping_.only(selected);
    const Span share = share_of(grouping_.groups, ranks.rank(), ranks.size());
    positions_.assign(grouping_.groups.begin() + share.begin, grouping_.groups.begin() + share.end);
    blank_.rows_without_key = grouping_.without_key;
    rows_ = std::make_unique<Rows>(space, read_inputs(table, formula, timeline, {}), formula, grouping_);
    rows_->add_target(table, formula.target, options.weights);
    Workers workers(space);
    survey_ = survey_groups(workers, *rows_, table.rows(), positions_);
    if (timeline) tail = timeline->tail(table, formula, share, survey_.usable);
  });
  for (const auto& [name, values] : tail) blank_.history.add(name, Column(ranks.gather_all(values)));
  for (Index group = 0; group < std::ssize(positions_); ++group) usable_rows_ += survey_.totals(group).rows;
  usable_rows_ = ranks.sum(usable_rows_);
  if (usable_rows_ == 0) {
    throw Error("no row is usable: each lacks its target, its weight, an input or a group key, or has weight 0");
  }
  facts_ = gather_facts(formula, *rows_, survey_.usable, ranks);
  ranks.together([&] { rows_->index_levels(facts_); });
}

Plan Trainer::plan_for(const Basis& basis, Index knobs) const {
  const FitOptions& options = blank_.options;
  const JobSize job{
      std::ssize(positions_),
      static_cast<double>(usable_rows_) / static_cast<double>(blank_.groups()),
      Workers(space_).count(),
      options.solving.memory ? *options.solving.memory : solver_share * usable_memory() / ranks_.ranks_on_node(),
      knobs,
      options.covariance,
      repeats_ || (options.pool && knobs > 0)};
  return make_plan(basis, job, options.solving);
}

/// What is known before any solve.
HostFits Trainer::start_fits(const Basis& basis) {
  const Formula& formula = basis.formula();
  HostFits fits = allocate_fits<Kokkos::HostSpace>(basis, blank_.options, std::ssize(positions_));
  fits.ranges = survey_.ranges;
  for_host_parts("start_fits", std::ssize(positions_), [&](int /*part*/, Span groups) {
    for (Index group = groups.begin; group < groups.end; ++group) {
      fits.status(group) = first_status(formula, survey_.totals(group), row_of(survey_.ranges, group));
      fits.solver(group) = Solver::none;
      fits.iterations(group) = 0;
      fits.rows(group) = survey_.totals(group).rows;
      fits.dropped(group) = positions_[group].size() - fits.rows(group);
      for (const auto* field : {&fits.residual, &fits.edf, &fits.gcv, &fits.sigma, &fits.mean_weight}) {
        (*field)(group) = missing;
      }
      for (const auto* field : {&fits.state, &fits.coefficients, &fits.term_means, &fits.term_edf, &fits.covariance}) {
        std::fill_n(row_of(*field, group), field->extent(1), missing);
      }
      std::ranges::transform(formula.stated_ap, row_of(fits.ap, group),
                             [&](const auto& ap) { return ap.value_or(blank_.options.ap.value_or(missing)); });
    }
  });
  if (state_.size() == 0) {
    learn_state(basis, *rows_, grouping_, positions_, survey_, fits.state);
    state_ = fits.state;
  }
  fits.state = state_;
  return fits;
}

Model Trainer::fit(const Formula& formula) {
  Model model = blank_;
  std::vector<Knob> knobs;
  Plan plan;
  Design design;
  ranks_.together([&] {
    model.basis = Basis(formula, facts_);
    knobs = find_knobs(model.basis, model.options.ap);
    plan = plan_for(model.basis, std::ssize(knobs));
    model.fits = start_fits(model.basis);
    design = {Layout(space_, model.basis), rows_->source(), on_device(space_, model.fits.ranges),
              on_device(space_, model.fits.state), on_device(space_, survey_.totals)};
  });
  const auto order = [&](Index group) {
    return canonical_order(model.basis, *rows_, grouping_, survey_, positions_[group]);
  };
  solve_groups({space_, model.basis, design, positions_, model.options, plan, knobs, kept_, order}, model.fits, ranks_);
  model.fits = gather_fits(model, ranks_);
  return model;
}

Model on_every_rank(Model model, const Communicator& ranks) {
  if (!ranks.is_root()) model.fits = allocate_fits<Kokkos::HostSpace>(model.basis, model.options, model.groups());
  const auto send = [&](auto, auto, const auto& field) {
    ranks.broadcast(field.data(), field.size() * sizeof(*field.data()));
  };
  for_each_field(model.basis, model.options, send, model.fits);
  return model;
}

Model fit(const ExecutionSpace& space, const Table& table, const Formula& formula, const FitOptions& options,
          const Communicator& ranks) {
  return Trainer(space, table, formula, options, ranks).fit(formula);
}

}  // namespace tamarack
