#include "model/fit.hpp"

#include <algorithm>
#include <cmath>

#include <tamarack/error.hpp>

#include "cluster/partition.hpp"
#include "core/text.hpp"
#include "design/facts.hpp"
#include "design/history.hpp"
#include "design/learn.hpp"
#include "effects/axis_range.hpp"
#include "model/routes.hpp"

namespace tamarack {
namespace {

using HostFits = GroupFits<Kokkos::HostSpace>;

/// The share of a rank's memory that the solver may take. The rest is for the table and the system.
constexpr double solver_share = 0.75;

Status first_status(const Formula& formula, const GroupTotals& totals, const double* ranges) {
  if (totals.rows == 0) return Status::empty;
  const bool inverted =
      std::ranges::any_of(formula.axes, [&](const Axis& axis) { return AxisRange(axis, ranges).is_inverted(); });
  return inverted ? Status::outside_range : Status::ok;
}

/// What is known before any solve.
HostFits start_fits(const Basis& basis, const Survey& survey, const std::vector<Span>& positions,
                    const FitOptions& options) {
  const Formula& formula = basis.formula();
  HostFits fits = allocate_fits<Kokkos::HostSpace>(basis, std::ssize(positions));
  fits.ranges = survey.ranges;
  for_host_parts("start_fits", std::ssize(positions), [&](int /*part*/, Span groups) {
    for (Index group = groups.begin; group < groups.end; ++group) {
      fits.status(group) = first_status(formula, survey.totals(group), row_of(survey.ranges, group));
      fits.solver(group) = Solver::none;
      fits.iterations(group) = 0;
      fits.rows(group) = survey.totals(group).rows;
      fits.dropped(group) = positions[group].size() - fits.rows(group);
      fits.residual(group) = fits.edf(group) = fits.gcv(group) = fits.sigma(group) = missing;
      for (const auto* field : {&fits.state, &fits.coefficients, &fits.term_means}) {
        std::fill_n(row_of(*field, group), field->extent(1), missing);
      }
      std::ranges::transform(formula.stated_ap, row_of(fits.ap, group),
                             [&](const auto& ap) { return ap.value_or(options.ap.value_or(missing)); });
    }
  });
  return fits;
}

void solve_groups(const Training& training, HostFits& fits) {
  std::vector<Index> pending = list_of({0, std::ssize(training.positions)});
  std::erase_if(pending, [&](Index group) { return fits.status(group) != Status::ok; });
  if (training.plan.solver != Solver::direct) {
    solve_iteratively(training, pending, fits);
    std::erase_if(pending, [&](Index group) { return fits.status(group) == Status::ok; });
  }
  if (training.plan.dense && !pending.empty()) solve_densely(training, pending, fits);
}

HostFits gather_fits(const Basis& basis, HostFits own, Index groups, const Communicator& ranks) {
  if (ranks.size() == 1) return own;
  HostFits all;
  ranks.together([&] { all = allocate_fits<Kokkos::HostSpace>(basis, ranks.is_root() ? groups : 0); });
  const auto gather = [&](auto, auto, const auto& mine, const auto& joined) {
    ranks.gather(mine.data(), mine.size() * sizeof(*mine.data()), joined.data());
  };
  for_each_field(basis, gather, own, all);
  return all;
}

}  // namespace

void check_options(const Formula& formula, const FitOptions& options) {
  if (options.ap && !(std::fabs(*options.ap) <= widest_ap)) {
    throw UsageError("ap must be from " + format_number(-widest_ap) + " to " + format_number(widest_ap));
  }
  if (!(options.jitter >= 0 && options.jitter <= 1e100)) throw UsageError("jitter must be from 0 to 1e100");
  if (!(options.solving.tolerance > 0 && options.solving.tolerance < 1))
    throw UsageError("the tolerance must be between 0 and 1");
  if (options.solving.max_iterations < 1) throw UsageError("the number of iterations must be at least 1");
  if (!(options.solving.memory.value_or(1) > 0)) throw UsageError("the memory budget must be above 0");
  if (formula.reads_history() && options.time.empty())
    throw UsageError("pid() reads earlier rows, so it needs --time to order them");
  for (const std::string& key : options.group) {
    if (std::ranges::count(options.group, key) > 1)
      throw UsageError("the group key " + in_quotes(key) + " is given twice");
    if (key == formula.target) throw UsageError("the target " + in_quotes(key) + " cannot be a group key");
  }
  for (const Term& term : formula.terms) {
    const auto first = formula.stated_ap.begin() + term.first_margin;
    if (options.ap || std::all_of(first, first + term.margins, [](const auto& ap) { return ap.has_value(); })) continue;
    reject_formula(
        formula.text, term.position,
        in_quotes(term.label) + " has no penalty: give it one, such as ap=-4, or give --ap for all such terms");
  }
}

std::vector<ColumnRequest> columns_to_fit(const Formula& formula, const FitOptions& options) {
  using Use = ColumnRequest::Use;
  std::vector<ColumnRequest> requests = input_columns(formula, options);
  requests.insert(requests.begin(), {formula.target});
  if (!options.weights.empty()) requests.push_back({options.weights});
  if (!options.time.empty()) requests.push_back({options.time, formula.reads_history() ? Use::labels : Use::presence});
  return requests;
}

Model fit(const ExecutionSpace& space, const Table& table, const Formula& formula, const FitOptions& options,
          const Communicator& ranks) {
  check_options(formula, options);
  if (table.rows() == 0) throw Error("the table has no rows");
  Model model{options, {}, {options.group, {}, {}}, {}};
  Workers workers(space);
  std::vector<Span> positions;
  std::unique_ptr<Rows> rows;
  Survey survey;
  Grouping grouping;
  Timeline::Tail tail;
  ranks.together([&] {
    grouping = discover_groups(table, model.keys);
    const Span share = share_of(grouping.groups, ranks.rank(), ranks.size());
    positions.assign(grouping.groups.begin() + share.begin, grouping.groups.begin() + share.end);
    model.rows_without_key = grouping.without_key;
    const auto timeline = timeline_for(formula, table, options.time, grouping, model.keys);
    rows = std::make_unique<Rows>(space, read_inputs(table, formula, timeline, {}), formula, grouping);
    rows->add_target(table, formula.target, options.weights);
    survey = survey_groups(workers, *rows, table.rows(), positions);
    if (timeline) tail = timeline->tail(table, formula, share, survey.usable);
  });
  for (const auto& [name, values] : tail) model.history.add(name, Column(ranks.gather_all(values)));
  Index usable = 0;
  for (Index group = 0; group < std::ssize(positions); ++group) usable += survey.totals(group).rows;
  usable = ranks.sum(usable);
  if (usable == 0) {
    throw Error("no row is usable: each lacks its target, its weight, an input or a group key, or has weight 0");
  }
  std::vector<InputFacts> facts = gather_facts(formula, *rows, survey.usable, ranks);

  ranks.together([&] {
    model.basis = Basis(formula, std::move(facts));
    const double memory =
        options.solving.memory ? *options.solving.memory : solver_share * usable_memory() / ranks.ranks_on_node();
    const double rows_per_group = static_cast<double>(usable) / static_cast<double>(model.groups());
    const Plan plan =
        make_plan(model.basis, {std::ssize(positions), rows_per_group, workers.count(), memory}, options.solving);
    rows->index_levels(model.basis.facts());
    model.fits = start_fits(model.basis, survey, positions, options);
    learn_state(model.basis, *rows, grouping, positions, survey, model.fits.state);
    const Design design{Layout(space, model.basis), rows->source(), on_device(space, model.fits.ranges),
                        on_device(space, model.fits.state), on_device(space, survey.totals)};
    solve_groups({space, model.basis, design, positions, options, plan}, model.fits);
  });
  model.fits = gather_fits(model.basis, model.fits, model.groups(), ranks);
  return model;
}

}  // namespace tamarack
