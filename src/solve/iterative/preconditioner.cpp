#include "solve/iterative/preconditioner.hpp"

#include <cmath>

#include "solve/iterative/smooth_directions.hpp"

namespace tamarack::internal {

Preconditioner::Preconditioner(const MatrixFreeSystem& system, const IterativePlan& plan, Preconditioning kind)
    : system_(system), plan_(plan), kind_(kind), coarse_(system, build_blocks()) {
  if (kind != Preconditioning::jacobi) return;
  Vector diagonal = system.moments().diagonal;
  for (const TermSystem& term : system.terms()) {
    const Vector penalty = system.penalty_diagonal(term);
    for (std::size_t i = 0; i < penalty.size(); ++i) diagonal[term.columns.begin + i] += penalty[i];
  }
  for (double& value : diagonal) value = value > 0 ? 1 / value : 0;
  inverse_diagonal_ = upload(system.workers().space(), "inverse_diagonal", diagonal);
}

/// Returns the coarse space's directions. Without blocks, it serves only to find the null directions.
std::vector<TermColumns> Preconditioner::build_blocks() {
  const bool with_blocks = kind_ == Preconditioning::automatic;
  std::vector<TermColumns> parts;
  std::vector<int> sketched;
  const auto next_column = [&] { return parts.empty() ? 1 : parts.back().first + parts.back().count; };
  for (int term = 0; term < std::ssize(plan_.terms); ++term) {
    const TermPlan& own = plan_.terms[term];
    const Span columns = system_.terms()[term].columns;
    if (system_.terms()[term].held) continue;
    if (own.grid) {
      parts.push_back(smooth_directions(*own.grid, with_blocks ? own.degrees : 0, term, next_column()));
      if (with_blocks) grids_.emplace_back(columns.begin, Multigrid(*own.grid, system_, term, own.band));
    } else if (own.is_small) {
      parts.push_back(all_directions(columns.size(), term, next_column()));
    } else if (with_blocks) {
      sketched.push_back(term);
    }
  }
  if (sketched.empty()) return parts;
  const Nystrom& nystrom = nystrom_.emplace(system_, sketched, plan_.most_rank);
  std::ranges::move(nystrom.leading_directions(next_column(), plan_.shared_rank), std::back_inserter(parts));
  return parts;
}

void Preconditioner::apply(const DeviceVector& residual, const DeviceVector& result) const {
  Workers& workers = system_.workers();
  const double* given = residual.data();
  double* out = result.data();
  if (kind_ == Preconditioning::none) return set_scaled(workers, system_.size(), 1, given, out);
  if (kind_ == Preconditioning::jacobi) {
    const double* inverse = inverse_diagonal_.data();
    for_entries(workers, "jacobi", system_.size(), KOKKOS_LAMBDA(Index i) { out[i] = inverse[i] * given[i]; });
    return;
  }
  set_zero(workers, system_.size(), out);
  for (const auto& [first, grid] : grids_) grid.solve(given + first, out + first);
  if (nystrom_) nystrom_->add_solution(residual, result);
  coarse_.add_solution(residual, result);
  // A nearly singular block magnifies rounding error along these.
  coarse_.remove_null_directions(result);
}

double Preconditioner::largest_grid_coefficient(const DeviceVector& v) const {
  double largest = 0;
  for (std::size_t term = 0; term < plan_.terms.size(); ++term) {
    if (!plan_.terms[term].grid) continue;
    const Span columns = system_.terms()[term].columns;
    const double* own = v.data() + columns.begin;
    largest = std::max(largest, max_entry(
                                    system_.workers(), "largest_coefficient", columns.size(),
                                    KOKKOS_LAMBDA(Index i) { return math::fabs(own[i]); }));
  }
  return largest;
}

}  // namespace tamarack::internal
