#include "fit/record.hpp"

#include "terms/axis_range.hpp"

namespace tamarack::internal {
namespace {

struct RecordTask : WithoutScratch {
  Array<TermLayout> terms;
  Array<GroupTotals> totals;
  Gcv criterion;
  Solver solver;
  Array<Index> groups;
  Matrix<double> ap;
  Solutions solutions;
  GroupFits<MemorySpace> fits;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index member) const {
    const Index group = groups(member);
    const Solution outcome = solutions.outcomes(member);
    const Status status = outcome.status == Status::ok ? record_coefficients(worker, member) : outcome.status;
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
    worker.each(static_cast<int>(terms.size()), [&](int t) {
      double mean = 0;
      for (int i = terms(t).column; i < terms(t).column + terms(t).shape.columns; ++i)
        mean += solutions.column_means(member, i) * fits.coefficients(group, i);
      fits.term_means(group, t) = mean;
    });
    worker.once([&] {
      const GroupTotals own = totals(group);
      const auto rows = static_cast<double>(own.rows);
      fits.mean_weight(group) = outcome.weight_sum / rows;
      fits.edf(group) = outcome.edf;
      fits.sigma(group) = Gaussian(own).sigma(outcome.rss, outcome.edf);
      fits.gcv(group) = criterion.score(rows, outcome.rss, outcome.edf) * own.scale * own.scale;
    });
  }

  [[nodiscard]] KOKKOS_FUNCTION Status record_coefficients(const Worker& worker, Index member) const {
    const auto size = static_cast<int>(fits.coefficients.extent(1));
    double* own = row_of(fits.coefficients, groups(member));
    worker.lanes(size, [=, family = Gaussian(totals(groups(member))), solved = row_of(solutions.coefficients, member)](
                           int i) { own[i] = family.coefficient(i, solved[i]); });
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

Status first_status(const Formula& formula, const GroupTotals& totals, const double* ranges) {
  if (totals.rows == 0) return Status::empty;
  const bool inverted =
      std::ranges::any_of(formula.axes, [&](const Axis& axis) { return AxisRange(axis, ranges).is_inverted(); });
  return inverted ? Status::outside_range : Status::ok;
}

}  // namespace

std::vector<double> stated_ap(const Formula& formula, const FitOptions& options) {
  std::vector<double> all(formula.stated_ap.size());
  std::ranges::transform(formula.stated_ap, all.begin(),
                         [&](const auto& ap) { return ap.value_or(options.ap.value_or(missing)); });
  return all;
}

HostFits start_fits(const Model& model, const GroupStatistics& statistics) {
  const Formula& formula = model.basis.formula();
  const std::vector<double> ap = stated_ap(formula, model.options);
  HostFits fits = allocate_fits(model.basis, model.options, model.held.size());
  for_host_parts("start_fits", model.held.size(), [&](int /*part*/, Span groups) {
    for_each_result(
        [&](const ResultField& /*field*/, const auto& view) { fill_result(values_of(view, groups), missing); }, fits);
    for (Index group = groups.begin; group < groups.end; ++group) {
      fits.status(group) = first_status(formula, statistics.totals(group), row_of(statistics.ranges, group));
      fits.rows(group) = statistics.totals(group).rows;
      fits.dropped(group) = statistics.dropped[group];
      std::ranges::copy(ap, row_of(fits.ap, group));
    }
  });
  fits.ranges = statistics.ranges;
  if (statistics.target_ranges.size() > 0) fits.target_ranges = statistics.target_ranges;
  return fits;
}

Recorder::Recorder(const SolveContext& context, Gcv criterion, HostFits& fits)
    : context_(context), criterion_(criterion), fits_(fits), workers_(context.space) {
  for_each_result(
      [&](const ResultField& /*field*/, auto& device, auto& host) { device = on_device(context.space, host); },
      on_device_, fits);
}

void Recorder::record(PenalisedSolver& solver, const std::vector<Index>& batch, const Matrix<double>& ap,
                      const Solutions& solutions) {
  const ExecutionSpace& space = context_.space;
  const Design& design = context_.design;
  const Array<Index> members = upload(space, "batch_groups", batch);
  workers_.run(
      "record", std::ssize(batch),
      RecordTask{
          {}, design.layout.terms, design.totals, criterion_, solver.kind(), members, ap, solutions, on_device_});
  if (context_.options.covariance) solver.write_covariances(on_device_.sigma, on_device_.covariance);
  const Span groups{batch.front(), batch.back() + 1};
  const auto fetch = [&](const ResultField& /*field*/, const auto& host, const auto& device) {
    const auto values = values_of(device, groups);
    copy_values<Kokkos::HostSpace, MemorySpace>(space, values.data(), std::ssize(values),
                                                values_of(host, groups).data());
  };
  if (!device_is_host) for_each_result(fetch, fits_, on_device_);
  space.fence();
}

}  // namespace tamarack::internal
