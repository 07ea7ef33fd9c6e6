#include <cmath>
#include <numeric>

#include "model/routes.hpp"
#include "solve/conjugate_gradients.hpp"

namespace tamarack {
namespace {

/// A banded factor is a direct solve. Its few iterations refine it to that standard.
constexpr double direct_tolerance = 1e-7;

Status solve_group(const Training& training, const GroupSystem& system, Index group, const GroupTotals& totals,
                   GroupFits<Kokkos::HostSpace>& fits) {
  const GroupDesign::Moments& moments = system.moments();
  if (!std::isfinite(std::accumulate(moments.diagonal.begin(), moments.diagonal.end(), moments.target_squares))) {
    return Status::overflow;
  }
  if (system.is_too_stiff()) return Status::too_stiff;

  const SolverSettings& settings = training.options.solving;
  const bool banded = training.plan.solver == Solver::banded;
  const Preconditioner preconditioner(system, training.plan.iterative,
                                      banded ? Preconditioning::automatic : settings.preconditioner);
  Iterated result = conjugate_gradients(system, preconditioner, moments.right, moments.target_squares,
                                        banded ? direct_tolerance : settings.tolerance, settings.max_iterations);
  fits.iterations(group) = result.iterations;
  fits.residual(group) = result.residual;
  if (!result.converged) return Status::not_converged;

  Vector& coefficients = result.solution;
  for (double& coefficient : coefficients) coefficient *= totals.scale;
  coefficients[0] += totals.centre;
  if (!std::ranges::all_of(coefficients, is_finite)) return Status::overflow;
  std::ranges::copy(coefficients, row_of(fits.coefficients, group));
  for (Index term = 0; term < std::ssize(system.terms()); ++term) {
    const Span columns = system.terms()[term].columns;
    fits.term_means(group, term) =
        std::inner_product(coefficients.begin() + columns.begin, coefficients.begin() + columns.end,
                           moments.sums.begin() + columns.begin, 0.0) /
        moments.sums[0];
  }
  return Status::ok;
}

}  // namespace

void solve_iteratively(const Training& training, const std::vector<Index>& pending,
                       GroupFits<Kokkos::HostSpace>& fits) {
  Workers workers(training.space);  // the segments bound its memory
  const auto totals = on_host(training.space, training.design.totals);
  for (const Index group : pending) {
    const GroupDesign design(workers, training.design, group, training.positions,
                             training.plan.iterative.spare_segments);
    const GroupSystem system(training.basis, design,
                             {row_of(fits.ranges, group), row_of(fits.state, group), row_of(fits.ap, group),
                              totals(group).rows, training.options.jitter});
    fits.solver(group) = training.plan.solver;
    fits.status(group) = solve_group(training, system, group, totals(group), fits);
  }
}

}  // namespace tamarack
