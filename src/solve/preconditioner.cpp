#include "solve/preconditioner.hpp"

#include <cmath>

#include "solve/smooth_directions.hpp"

namespace tamarack::internal {

Preconditioner::Preconditioner(const GroupSystem& system, const IterativePlan& plan, Preconditioning kind)
    : system_(system), plan_(plan), kind_(kind), coarse_(system, build_blocks()) {
  if (kind != Preconditioning::jacobi) return;
  inverse_diagonal_ = system.moments().diagonal;
  for (const TermSystem& term : system.terms()) {
    const Vector penalty = system.penalty_diagonal(term);
    for (std::size_t i = 0; i < penalty.size(); ++i) inverse_diagonal_[term.columns.begin + i] += penalty[i];
  }
  for (double& value : inverse_diagonal_) value = value > 0 ? 1 / value : 0;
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

Vector Preconditioner::apply(const Vector& residual) const {
  if (kind_ == Preconditioning::none) return residual;
  Vector result(residual.size());
  if (kind_ == Preconditioning::jacobi) {
    std::ranges::transform(residual, inverse_diagonal_, result.begin(), std::multiplies<>());
    return result;
  }
  for (const auto& [first, grid] : grids_) {
    std::copy_n(&residual[first], grid.size(), &result[first]);
    grid.solve(&result[first]);
  }
  if (nystrom_) nystrom_->add_solution(residual, result);
  coarse_.add_solution(residual, result);
  // A nearly singular block magnifies rounding error along these.
  coarse_.remove_null_directions(result);
  return result;
}

double Preconditioner::largest_grid_coefficient(const Vector& v) const {
  double largest = 0;
  for (std::size_t term = 0; term < plan_.terms.size(); ++term) {
    const Span columns = system_.terms()[term].columns;
    for (Index i = columns.begin; plan_.terms[term].grid && i < columns.end; ++i)
      largest = std::max(largest, std::fabs(v[i]));
  }
  return largest;
}

}  // namespace tamarack::internal
