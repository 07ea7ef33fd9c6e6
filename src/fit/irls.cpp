#include "fit/irls.hpp"

#include <map>

#include "model/advice.hpp"

namespace tamarack::internal {
namespace {

using Phase = IrlsSchedule::Phase;

/// Whether Poisson's deviance is far above its freedom, and not by chance.
bool is_overdispersed(const Family& family, double deviance, double freedom) {
  return family.name() == "poisson" && freedom >= 1 && deviance > 1.5 * freedom + 6 * math::sqrt(2 * freedom);
}

}  // namespace

IrlsGroups::IrlsGroups(const SolveContext& context)
    : iterates(allocate<HostMatrix<double>>("iterates", context.ap.extent(0), Iterate::length(context.basis.size()))),
      states(context.ap.extent(0)) {}

Irls::Irls(const SolveContext& context, PenalisedSolver& solver, Tuner& tuner, Tuning& tuning, IrlsGroups& groups,
           ResumeStore& store)
    : context_(context),
      solver_(solver),
      tuner_(tuner),
      tuning_(tuning),
      groups_(groups),
      store_(store),
      workers_(context.space) {}

void Irls::start(Index group) {
  IrlsStep::start(context_, group, iterate_of(group));
  groups_.states[group] = {IrlsSchedule(measures_noise(context_))};
  noise_of(group).assume(context_.design.layout.term_count(), context_.options.gamma.value_or(1));
}

void Irls::publish(const std::vector<Index>& groups) {
  if (groups.empty()) return;
  const auto rows = allocate<HostMatrix<double>>("batch_iterates", groups.size(), groups_.iterates.extent(1));
  for (std::size_t member = 0; member < groups.size(); ++member) {
    std::copy_n(row_of(groups_.iterates, groups[member]), rows.extent(1), row_of(rows, member));
    if (context_.kept.size() > 0) context_.kept.forget(groups[member]);
  }
  context_.passes->set_iterates(groups, on_device(context_.space, rows));
}

void Irls::keep(const std::vector<Index>& groups) {
  constexpr Index many_rows = 20'000;
  const bool takes_long = solver_.kind() != Solver::direct || context_.basis.size() >= 256;
  for (const Index group : store_.is_due() ? groups : std::vector<Index>()) {
    if (!takes_long && context_.statistics.totals(group).rows < many_rows) continue;
    Packer packer;
    packer.put(groups_.states[group]);
    for (const HostMatrix<double>& own : {groups_.iterates, tuning_.ap, tuning_.noise})
      packer.put_array(row_of(own, group), own.extent(1));
    store_.keep(ResumeStore::Stage::irls, group, std::move(packer).finish());
  }
  store_.check();
}

void Irls::recall(Index group) {
  if (!store_.has(ResumeStore::Stage::irls, group)) return;
  Unpacker earlier(store_.recall(ResumeStore::Stage::irls, group));
  if (earlier.at_end()) return;
  groups_.states[group] = earlier.get<IrlsState>();
  for (const HostMatrix<double>& own : {groups_.iterates, tuning_.ap, tuning_.noise})
    std::copy_n(earlier.view_array<double>(own.extent(1)), own.extent(1), row_of(own, group));
}

void Irls::begin(const std::vector<Index>& groups) {
  for (const Index group : groups) {
    if (tuning_.pooled.empty()) {
      start(group);
    } else {
      groups_.states[group].schedule = IrlsSchedule::after_pool();
    }
    recall(group);
  }
  publish(groups);
}

bool Irls::tune(const std::vector<Index>& batch) {
  std::map<int, std::vector<Index>> alike;
  for (Index member = 0; tuner_.tunes_groups() && member < std::ssize(batch); ++member) {
    const IrlsSchedule& schedule = groups_.states[batch[member]].schedule;
    if (schedule.phase() != Phase::rough && schedule.phase() != Phase::held)
      alike[schedule.search_key()].push_back(member);
  }
  if (alike.empty()) return true;
  tuner_.find_brackets();
  for (const auto& [key, members] : alike) {
    for (const IrlsSchedule::Search& search : groups_.states[batch[members[0]]].schedule.searches()) {
      if (!tuner_.descend(search.kind, search.start, batch, members)) return false;
    }
  }
  tuner_.keep_ap(batch);
  return true;
}

Irls::Stepped Irls::step(const std::vector<Index>& batch, const Solutions& solutions) {
  const int size = context_.basis.size();
  const double solver_noise = solver_.kind() == Solver::cg ? 3 * context_.options.solving.tolerance : 0;
  const auto outcomes = on_host(context_.space, solutions.outcomes);
  const auto solved = on_host(context_.space, solutions.coefficients);
  Stepped stepped{std::vector<Ending>(batch.size()), std::vector(batch.size(), Nearness::far)};
  std::vector<IrlsStep> steps;
  std::vector<Index> pending;
  for (Index member = 0; member < std::ssize(batch); ++member) {
    const Index group = batch[member];
    steps.emplace_back(context_, group, iterate_of(group), groups_.states[group], outcomes(member));
    stepped.endings[member] = {outcomes(member).status != Status::ok, outcomes(member).status,
                               iterate_of(group).centre()};
    if (outcomes(member).status == Status::ok) pending.push_back(member);
  }
  while (!pending.empty()) {
    const auto changes = allocate<HostMatrix<double>>("steps", pending.size(), size);
    for (std::size_t item = 0; item < pending.size(); ++item) {
      const Index member = pending[item];
      const double scale = context_.statistics.totals(batch[member]).scale;
      const double* from = iterate_of(batch[member]).coefficients();
      for (int i = 0; i < size; ++i)
        changes(item, i) = steps[member].length() *
                           (solved(member, i) * scale + (i == 0 ? stepped.endings[member].centre : 0) - from[i]);
    }
    const std::vector<FitSums> found =
        context_.passes->fit_sums(workers_, groups_at(batch, pending), on_device(context_.space, changes));
    std::vector<Index> shortened;
    for (std::size_t item = 0; item < pending.size(); ++item) {
      const Index member = pending[item];
      const Index group = batch[member];
      if (!steps[member].accepts(found[item])) {
        shortened.push_back(member);
        continue;
      }
      Ending& ending = stepped.endings[member];
      ending.is_final = steps[member].has_converged(solver_noise);
      stepped.nearness[member] = steps[member].take();
      double* coefficients = iterate_of(group).coefficients();
      for (int i = 0; i < size; ++i) coefficients[i] += changes(item, i);
      const IrlsState& state = groups_.states[group];
      ending.sigma = math::sqrt(state.variance);
      noise_of(group).variance() = math::pow(ending.sigma / context_.statistics.totals(group).scale, 2);
      if (!is_finite(state.deviance)) ending = {true, Status::overflow};
    }
    pending = std::move(shortened);
  }
  return stepped;
}

void Irls::find_tilts(const std::vector<Index>& batch, const Solutions& solutions, const std::vector<Index>& members) {
  if (solver_.kind() != Solver::direct || context_.tuned.empty()) return;
  if (!takes_tilts(context_.basis.formula().family, context_.basis.size())) return;
  // The tilt moves a fit by less than the variance of its linear predictor.
  const auto outcomes = on_host(context_.space, solutions.outcomes);
  std::vector<Index> tilted = members;
  std::erase_if(tilted, [&](Index member) {
    return !(groups_.states[batch[member]].variance * outcomes(member).edf > 1e-3 * outcomes(member).weight_sum);
  });
  if (tilted.empty()) return;
  const std::vector<Index> groups = groups_at(batch, tilted);
  const auto tilts = on_host(context_.space, context_.passes->tilts(workers_, groups, solver_.inverses(tilted)));
  for (Index item = 0; item < std::ssize(groups); ++item)
    std::copy_n(row_of(tilts, item), tilts.extent(1), iterate_of(groups[item]).tilt());
}

void Irls::advance(const std::vector<Index>& batch, const Solutions& solutions, Stepped& stepped) {
  const Index most_steps = std::min<Index>(300, context_.options.solving.max_iterations);
  std::vector<Index> measured;
  std::vector<Index> tilted;
  for (Index member = 0; member < std::ssize(batch); ++member) {
    IrlsState& state = groups_.states[batch[member]];
    if (!stepped.endings[member].is_final && state.schedule.steps() + 1 >= most_steps)
      stepped.endings[member] = {true, Status::irls_not_converged};
    if (stepped.endings[member].is_final) continue;
    state.schedule.advance(stepped.nearness[member], state.variance);
    if (state.schedule.phase() == Phase::noise) measured.push_back(member);
    if (state.schedule.phase() == Phase::near && tuner_.tunes_groups()) tilted.push_back(member);
  }
  find_tilts(batch, solutions, tilted);
  estimate_noise(context_, workers_, batch, measured, solutions, tuning_.noise);
  for (const Index group : groups_at(batch, measured))
    groups_.states[group].schedule.take_noise(tuner_.tunes_groups() && noise_of(group).gamma() >= Noise::notable_gamma);
}

void Irls::fit(const std::vector<Index>& batch, Recorder& recorder, HostFits& fits) {
  for (std::vector<Index> active = batch; !active.empty();) {
    const Solutions solutions = tune(active) ? solver_.solve(tuner_.ap()) : tuner_.unconverged(active);
    Stepped stepped = step(active, solutions);
    advance(active, solutions, stepped);
    if (std::ranges::any_of(stepped.endings, &Ending::is_final))
      recorder.record(solver_, active, tuner_, solutions, stepped.endings);
    std::vector<Index> left;
    for (std::size_t member = 0; member < active.size(); ++member) {
      if (!stepped.endings[member].is_final) left.push_back(active[member]);
    }
    active = std::move(left);
    publish(active);
    keep(active);
    if (!active.empty()) tuner_.load(active);
  }
  const Family& family = context_.basis.formula().family;
  const FamilyTraits& traits = family.traits();
  for (const Index group : batch) {
    const IrlsState& state = groups_.states[group];
    fits.irls_steps(group) = state.solves;
    if (fits.status(group) != Status::ok) continue;
    fits.deviance(group) = state.deviance;
    // The recorder has left REML's other parts.
    fits.reml(group) += state.deviance / state.variance;
    if (is_overdispersed(family, state.deviance, static_cast<double>(fits.rows(group)) - fits.edf(group)))
      fits.advice(group) = bit_of(Advice::overdispersed);
    if (traits.dispersion_step > 0) fits.dispersion(group) = iterate_of(group).dispersion();
    if (traits.link != Link::identity && !traits.has_unit_variance) fits.dispersion(group) = state.variance;
  }
}

void Irls::pool(const std::vector<Index>& groups, const Communicator& ranks) {
  ranks.collective_try([&] {
    for (const Index group : groups) start(group);
    publish(groups);
  });
  for (IrlsSchedule schedule(measures_noise(context_)); schedule.phase() != Phase::held;) {
    for (const IrlsSchedule::Search& search : schedule.searches())
      tuner_.descend_pool(search.kind, search.start, groups, ranks);
    std::vector<Index> rows(3);  // by Nearness
    ranks.collective_try([&] {
      tuner_.for_batches(groups, [&](const std::vector<Index>& batch) {
        const Solutions solutions = solver_.solve(tuner_.ap());
        const Stepped stepped = step(batch, solutions);
        std::vector<Index> members = list_of({0, std::ssize(batch)});
        std::erase_if(members, [&](Index member) { return stepped.endings[member].is_final; });
        for (const Index member : members)
          rows[static_cast<std::size_t>(stepped.nearness[member])] += context_.statistics.totals(batch[member]).rows;
        if (schedule.phase() >= Phase::wide) find_tilts(batch, solutions, members);
        publish(batch);
        store_.check();
      });
    });
    // A few groups that lag do not move the pool's penalties.
    rows = ranks.sum(rows);
    const Index few = (rows[0] + rows[1] + rows[2]) / 10;
    const Nearness nearness = rows[0] + rows[1] <= few ? Nearness::settled : Nearness::steady;
    schedule.advance(rows[0] > few ? Nearness::far : nearness, missing);
    if (schedule.phase() == Phase::noise)
      schedule.take_noise(tuner_.measure_pool(groups, ranks) >= Noise::notable_gamma);
  }
}

}  // namespace tamarack::internal
