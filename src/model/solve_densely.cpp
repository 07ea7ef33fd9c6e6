#include "model/routes.hpp"
#include "solve/direct.hpp"
#include "solve/refine.hpp"

namespace tamarack {
namespace {

/// From a solved system to the numbers that a model keeps, in y's own units.
struct RecordTask {
  Systems systems;
  GroupFits<MemorySpace> fits;
  double gamma;

  KOKKOS_FUNCTION double* scratch(Arena& arena) const { return arena.take<double>(systems.side()); }

  KOKKOS_FUNCTION void operator()(const Worker& worker, double* spare, Index member) const {
    const System system = systems[member];
    const Progress progress = system.progress;
    const Index group = systems.groups(member);
    const GroupTotals totals = systems.totals(group);
    double* coefficients = row_of(fits.coefficients, group);
    systems.to_coefficients(worker, member, system.solution, coefficients, spare);
    worker.lanes(system.size,
                 [=](int i) { coefficients[i] = coefficients[i] * totals.scale + (i == 0 ? totals.centre : 0); });

    const bool finite = worker.sum(system.size, [=](int i) { return 0 * coefficients[i]; }) == 0;
    const Status status = progress.status == Status::ok && !finite ? Status::overflow : progress.status;
    worker.once([&] {
      fits.status(group) = status;
      fits.solver(group) = Solver::direct;
      fits.iterations(group) = progress.passes;
      fits.residual(group) = missing;
    });
    if (status != Status::ok) return worker.lanes(system.size, [=](int i) { coefficients[i] = missing; });

    worker.each(systems.layout.term_count(), [&](int t) {
      const TermLayout& term = systems.layout.terms(t);
      double mean = 0;
      for (int i = term.column; i < term.column + term.shape.columns; ++i) mean += system.means[i] * coefficients[i];
      fits.term_means(group, t) = mean;
    });
    worker.once([&] {
      constexpr double rounding = 1e-6;
      const auto rows = static_cast<double>(totals.rows);
      const double freedom = rows - progress.edf;
      const double tuned_freedom = rows - gamma * progress.edf;
      const double norm = totals.scale * math::sqrt(progress.rss);
      fits.edf(group) = progress.edf;
      fits.sigma(group) = freedom >= 1 - rounding ? norm / math::sqrt(freedom) : missing;
      fits.gcv(group) = tuned_freedom > 0 ? rows * (norm / tuned_freedom) * (norm / tuned_freedom) : missing;
    });
  }
};

}  // namespace

void solve_densely(const Training& training, const std::vector<Index>& pending, GroupFits<Kokkos::HostSpace>& fits) {
  const auto& [space, basis, design, positions, options, whole_plan] = training;
  const DensePlan plan = whole_plan.dense.value_or(DensePlan{});
  GroupFits<MemorySpace> results;
  for_each_field(
      basis, [&](auto, auto, auto& device, auto& host) { device = on_device(training.space, host); }, results, fits);
  Workers workers(space, whole_plan.worker_memory);
  const GramOrder order(space, basis, design.layout);
  SpectraBuilder spectra(basis, fits.ranges, fits.state);
  const Index side = gram_side(basis.size());
  const Index most = plan.batch_groups;
  Systems systems{design.layout,
                  design.ranges,
                  design.totals,
                  results.ap,
                  options.jitter,
                  {},
                  {},
                  allocate<Matrix<double>>("grams", most + plan.spare_segments, side * side),
                  allocate<Matrix<double>>("matrices", most, side * side),
                  allocate<Matrix<double>>("vectors", most, Systems::vector_count * side),
                  allocate<Array<Progress>>("progress", most)};

  for (Index first = 0; first < std::ssize(pending); first += most) {
    const std::vector<Index> groups(pending.begin() + first,
                                    pending.begin() + std::min(first + most, std::ssize(pending)));
    systems.groups = upload(space, "batch_groups", groups);
    systems.spectra = spectra.build(space, groups);
    accumulate_grams(workers, design, order, Segments(space, groups, positions, plan.spare_segments), systems.grams);
    rotate_grams(workers, systems);
    solve_from_grams(workers, systems);
    refine_systems(workers, design, systems, groups, positions);
    workers.run("record", std::ssize(groups), RecordTask{systems, results, options.gamma});
  }
  for_each_field(
      basis, [&](auto, auto, auto& host, auto& device) { host = on_host(training.space, device); }, fits, results);
}

}  // namespace tamarack
