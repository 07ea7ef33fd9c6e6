#include "fit/record.hpp"

#include "fit/penalties.hpp"
#include "terms/axis_range.hpp"

namespace tamarack::internal {
namespace {

struct RecordTask : WithoutScratch {
  Array<TermLayout> terms;
  Array<GroupTotals> totals;
  Gcv gcv;
  Solver solver;
  Array<Index> groups;
  Matrix<double> ap;
  Matrix<double> noise;
  Solutions solutions;
  GroupFits<MemorySpace> fits;
  Array<double> spreads;  ///< σ·√γ, by member
  Array<Ending> endings;

  /// From the residual sum of squares of the working y. NaN unless a degree of freedom is left.
  [[nodiscard]] KOKKOS_FUNCTION static double sigma_of(const GroupTotals& own, const Solution& outcome) {
    constexpr double rounding = 1e-6;
    const double freedom = static_cast<double>(own.rows) - outcome.edf;
    return freedom >= 1 - rounding ? own.scale * math::sqrt(outcome.rss) / math::sqrt(freedom) : missing;
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index member) const {
    const Index group = groups(member);
    const Solution outcome = solutions.outcomes(member);
    const GroupTotals own = totals(group);
    const bool reweights = endings.size() > 0;
    const Ending ending =
        reweights ? endings(member) : Ending{true, outcome.status, own.centre, sigma_of(own, outcome)};
    worker.once([&] { spreads(member) = missing; });
    if (!ending.is_final) return;
    const Status status =
        ending.status == Status::ok ? record_coefficients(worker, member, ending.centre) : ending.status;
    copy_row(worker, ap, member, fits.ap);
    worker.once([&] {
      fits.status(group) = status;
      fits.solver(group) = solver;
      fits.iterations(group) = outcome.iterations;
      fits.residual(group) = outcome.residual;
    });
    if (status != Status::ok) return;
    copy_row(worker, solutions.column_means, member, fits.column_means);
    copy_row(worker, solutions.term_edf, member, fits.term_edf);
    const bool has_noise = noise.size() > 0;
    const Noise found(row_of(noise, member));
    worker.each(static_cast<int>(terms.size()), [&](int t) {
      fits.term_means(group, t) = solutions.term_mean(member, terms(t), row_of(fits.coefficients, group));
      fits.term_gamma(group, t) = has_noise ? found.band_gamma(t) : 1;
    });
    worker.once([&] {
      const auto rows = static_cast<double>(own.rows);
      const double squared_unit = own.scale * own.scale;
      fits.edf(group) = outcome.edf;
      fits.sigma(group) = ending.sigma;
      // IRLS adds its deviance.
      double reml =
          (outcome.reml.misfit - outcome.rss) * squared_unit / (ending.sigma * ending.sigma) + outcome.reml.complexity;
      if (!reweights) {
        fits.mean_weight(group) = outcome.weight_sum / rows;
        fits.deviance(group) = outcome.rss * own.scale * own.scale;
        fits.gcv(group) = gcv.score(rows, outcome.rss, outcome.edf) * own.scale * own.scale;
        reml = Reml::score(rows, outcome.reml, own.scale);
      }
      fits.reml(group) = is_finite(reml) ? reml : missing;
      fits.rho(group) = has_noise ? found.rho() : missing;
      fits.gamma(group) = has_noise ? found.gamma() : 1;
      spreads(member) = fits.sigma(group) * math::sqrt(fits.gamma(group));
    });
  }

  [[nodiscard]] KOKKOS_FUNCTION Status record_coefficients(const Worker& worker, Index member, double centre) const {
    const auto size = static_cast<int>(fits.coefficients.extent(1));
    double* own = row_of(fits.coefficients, groups(member));
    worker.lanes(size, [=, scale = totals(groups(member)).scale, solved = row_of(solutions.coefficients, member)](
                           int i) { own[i] = solved[i] * scale + (i == 0 ? centre : 0); });
    if (worker.sum(size, [=](int i) { return 0 * own[i]; }) == 0) return Status::ok;
    worker.lanes(size, [=](int i) { own[i] = missing; });
    return Status::overflow;
  }

  KOKKOS_FUNCTION void copy_row(const Worker& worker, const Matrix<double>& by_member, Index member,
                                const Matrix<double>& by_group) const {
    worker.lanes(static_cast<int>(by_group.extent(1)),
                 [from = row_of(by_member, member), to = row_of(by_group, groups(member))](int i) { to[i] = from[i]; });
  }
};

Status first_status(const Formula& formula, const GroupStatistics& statistics, Index group) {
  const GroupTotals& totals = statistics.totals(group);
  const double* ranges = row_of(statistics.ranges, group);
  if (totals.rows == 0) return Status::empty;
  if (formula.family.link == Link::log) {
    // See `exponential`.
    const double* ends = row_of(statistics.target_ranges, group);
    const double smallest = formula.family.targets.includes_least ? totals.centre : ends[0];
    if (ends[1] > 1e80 || (smallest > 0 && smallest < 1e-80)) return Status::overflow;
  }
  const bool inverted =
      std::ranges::any_of(formula.axes, [&](const Axis& axis) { return AxisRange(axis, ranges).is_inverted(); });
  return inverted ? Status::outside_range : Status::ok;
}

}  // namespace

HostFits start_fits(const Model& model, const GroupStatistics& statistics) {
  const Formula& formula = model.basis.formula();

  HostFits fits = allocate_fits(model.basis, model.options, model.held.size());
  for_host_parts("start_fits", model.held.size(), [&](int /*part*/, Span groups) {
    for_each_result(
        [&](const ResultField& /*field*/, const auto& view) { fill_result(values_of(view, groups), missing); }, fits);
    for (Index group = groups.begin; group < groups.end; ++group) {
      fits.status(group) = first_status(formula, statistics, group);
      fits.rows(group) = statistics.totals(group).rows;
      fits.dropped(group) = statistics.dropped[group];
      fits.smearing(group) = 1;
      if (formula.family.reweights()) fits.mean_weight(group) = statistics.mean_weights[group];
      write_untuned_ap(formula, model.options, statistics, group, row_of(fits.ap, group));
    }
  });
  fits.ranges = statistics.ranges;
  if (statistics.lacking.size() > 0) fits.lacking = statistics.lacking;
  if (statistics.target_ranges.size() > 0) fits.target_ranges = statistics.target_ranges;
  return fits;
}

Recorder::Recorder(const SolveContext& context, HostFits& fits)
    : context_(context), fits_(fits), workers_(context.space) {
  for_each_result(
      [&](const ResultField& /*field*/, auto& device, auto& host) { device = on_device(context.space, host); },
      on_device_, fits);
}

void Recorder::record(PenalisedSolver& solver, const std::vector<Index>& batch, const Tuner& tuner,
                      const Solutions& solutions, const std::vector<Ending>& endings) {
  const ExecutionSpace& space = context_.space;
  const Design& design = context_.design;
  const Array<Index> members = upload(space, "batch_groups", batch);
  const auto spreads = allocate<Array<double>>("spreads", batch.size());
  workers_.run("record", std::ssize(batch),
               RecordTask{{},
                          design.layout.terms,
                          design.totals,
                          Gcv(context_.options),
                          solver.kind(),
                          members,
                          tuner.ap(),
                          tuner.noise(),
                          solutions,
                          on_device_,
                          spreads,
                          upload(space, "endings", endings)});
  if (context_.options.covariance) solver.write_covariances(spreads, on_device_.covariance, on_device_.unfixed);
  const Span groups{batch.front(), batch.back() + 1};
  [[maybe_unused]] const auto fetch = [&](const ResultField& /*field*/, const auto& host, const auto& device) {
    const auto values = values_of(device, groups);
    copy_values<Kokkos::HostSpace, MemorySpace>(space, values.data(), std::ssize(values),
                                                values_of(host, groups).data());
  };
  if (!device_is_host) for_each_result(fetch, fits_, on_device_);
  space.fence();
}

}  // namespace tamarack::internal
