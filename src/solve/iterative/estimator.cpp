#include "solve/iterative/estimator.hpp"

#include <cmath>
#include <numeric>

namespace tamarack::internal {
namespace {

/// For solves that give only curvatures, which steer the steps but do not move the minimum.
constexpr double rough_tolerance = 0.1;

/// The least eigenvalue above 0, to within a small factor. An operator's is unknown, and is taken to be far down.
double least_eigenvalue(const MarginPenalty& margin) {
  if (margin.unit.order > 0) return std::pow(pi / margin.unit.size, 2 * margin.unit.order);
  if (!margin.unit.is_diagonal()) return 1e-8 * std::ranges::max(margin.diagonal);
  double least = infinity;
  for (const double value : margin.diagonal) least = value > 0 ? std::min(least, value) : least;
  return least;
}

DeviceVector vector_in(const Matrix<double>& rows, Index row) {
  return DeviceVector(row_of(rows, row), rows.extent(1));
}

/// As MisfitVectors takes it.
auto sum_into(Workers& workers, Index size) {
  return [&workers, size](double& place, const auto& term) {
    place = sum_entries(workers, "misfit_derivative", size, term);
  };
}

}  // namespace

std::vector<Bracket> estimate_brackets(const MatrixFreeSystem& system, const std::vector<PenaltyBlock>& tuned) {
  constexpr double reach = 1e5;  // further out, conjugate gradients slow down
  const auto rows = static_cast<double>(system.rows());
  const Vector& diagonal = system.moments().diagonal;
  std::vector<Bracket> brackets;
  for (const PenaltyBlock& block : tuned) {
    const TermSystem& term = system.terms()[block.term];
    if (term.held) {
      brackets.emplace_back(diagonal[0] / rows, 1, 1, reach);
      continue;
    }
    const MarginPenalty& margin = term.margins[block.margin - term.first_margin];
    const double trace = std::accumulate(&diagonal[term.columns.begin], diagonal.data() + term.columns.end, 0.0);
    brackets.emplace_back(trace / static_cast<double>(term.columns.size()) / rows, least_eigenvalue(margin),
                          std::ranges::max(margin.diagonal), reach);
  }
  return brackets;
}

DeviceVector Estimator::solve(const DeviceVector& right, double size, double tolerance) {
  if (!converged_ || !(size > 0)) return zero_vector(system_.workers(), system_.size());
  const Iterated result =
      conjugate_gradients(system_, preconditioner_, right, size, tolerance, settings_.max_iterations);
  converged_ = result.converged;
  return result.solution;
}

Matrix<double> Estimator::shares_of(const std::vector<PenaltyBlock>& tuned, const DeviceVector& v) const {
  auto shares = allocate<Matrix<double>>("penalty_shares", tuned.size(), system_.size());
  set_zero(system_.workers(), static_cast<Index>(shares.size()), shares.data());
  for (Index j = 0; j < std::ssize(tuned); ++j) {
    const TermSystem& term = system_.terms()[tuned[j].term];
    if (term.held) continue;
    system_.add_penalty(term.margins[tuned[j].margin - term.first_margin], v.data() + term.columns.begin,
                        row_of(shares, j) + term.columns.begin);
  }
  return shares;
}

Matrix<double> Estimator::shifts_of(const Matrix<double>& forces, const DeviceVector& solution) {
  auto shifts = allocate<Matrix<double>>("shifts", forces.extent(0), system_.size());
  for (Index j = 0; j < static_cast<Index>(forces.extent(0)); ++j) {
    const DeviceVector own = vector_in(forces, j);
    set_scaled(system_.workers(), system_.size(), 1, solve(own, dot(own, solution), rough_tolerance / 10).data(),
               row_of(shifts, j));
  }
  return shifts;
}

DeviceVector Estimator::penalty_of(const DeviceVector& v) const {
  DeviceVector product = zero_vector(system_.workers(), system_.size());
  system_.add_penalties(v, product);
  return product;
}

double Estimator::differentiate_rss(const std::vector<PenaltyBlock>& tuned, const Sensitivity& fit) {
  Workers& workers = system_.workers();
  const DeviceVector solution = solve(system_.right(), system_.moments().target_squares, settings_.tolerance / 10);
  const DeviceVector force = penalty_of(solution);
  const DeviceVector bias = solve(force, dot(force, solution), 10 * settings_.tolerance);
  const Matrix<double> forces = shares_of(tuned, solution);
  const Matrix<double> pulls = shares_of(tuned, bias);
  const Matrix<double> shifts = shifts_of(forces, solution);
  const MisfitVectors vectors{solution.data(), forces.data(), shifts.data(), bias.data(), pulls.data(), system_.size()};
  for (int k = 0; k < fit.size(); ++k)
    vectors.differentiate_rss(k, penalty_of(vector_in(shifts, k)).data(), fit, sum_into(workers, system_.size()));
  // What the solution lacks changes the sum to first order, by an amount that its residual tells.
  const auto product = allocate<DeviceVector>("product", solution.size());
  system_.multiply(solution, product);
  return system_.design().residual_squares(solution) - 2 * (dot(bias, system_.right()) - dot(bias, product));
}

double Estimator::differentiate_edf(const std::vector<PenaltyBlock>& tuned, const Sensitivity& fit) {
  const int count = gcv_probes(rows_);
  double edf = 0;
  for (int probe = 0; probe < count; ++probe) {
    const DeviceVector right = system_.probe(probe);
    const DeviceVector solution = solve(right, rows_, settings_.tolerance);
    const Matrix<double> forces = shares_of(tuned, solution);
    edf += dot(right, solution) / count;
    for (int k = 0; k < fit.size(); ++k) {
      const double energy = dot(solution, vector_in(forces, k));
      fit.complexity_slope(k) -= energy / count;
      const DeviceVector shift = solve(vector_in(forces, k), energy, rough_tolerance);
      for (int j = 0; j < fit.size(); ++j)
        fit.complexity_curvature(j, k) += 2 * dot(vector_in(forces, j), shift) / count;
    }
  }
  return edf;
}

bool Estimator::differentiate_gcv(const std::vector<PenaltyBlock>& tuned, const Sensitivity& fit) {
  const double rss = std::max(0.0, differentiate_rss(tuned, fit));
  fit.set({rss, differentiate_edf(tuned, fit)}, system_.rows(), system_.moments().target_squares, 1e-8);
  return converged_;
}

bool Estimator::differentiate_reml(const std::vector<PenaltyBlock>& tuned, const Eigenbasis& eigenbasis,
                                   const Sensitivity& fit) {
  const double squares = system_.moments().target_squares;
  double misfit = 0;
  {
    const DeviceVector solution = solve(system_.right(), squares, settings_.tolerance / 10);
    const Matrix<double> forces = shares_of(tuned, solution);
    const Matrix<double> shifts = shifts_of(forces, solution);
    MisfitVectors{solution.data(), forces.data(), shifts.data(), nullptr, nullptr, system_.size()}
        .differentiate_deviance(fit, sum_into(system_.workers(), system_.size()));
    misfit = system_.design().residual_squares(solution) + dot(solution, penalty_of(solution));
  }

  const int count = reml_probes(rows_);
  DeterminantTraces traces(system_, eigenbasis, tuned, count);
  for (int probe = 0; probe < count; ++probe) {
    const DeviceVector right = system_.probe(probe);
    const DeviceVector solution = solve(right, rows_, settings_.tolerance);
    const Matrix<double> forces = shares_of(tuned, solution);
    Vector energies(tuned.size());
    for (int j = 0; j < fit.size(); ++j) energies[j] = dot(solution, vector_in(forces, j));
    traces.add_probe(right, solution, energies);
  }
  fit.set({misfit, missing, traces.finish(fit)}, system_.rows(), squares, 1e-8);
  return converged_;
}

bool Estimator::measure_edf(const std::function<double(double, double)>& tolerance, Vector& by_term) {
  constexpr int most_probes = 512;
  by_term.assign(system_.terms().size(), 0);
  double total = 0;
  int count = 0;
  // One probe's variance is at most twice the edf.
  const auto is_settled = [&] { return std::sqrt(2 * total) / count <= tolerance(rows_, total / count); };
  for (; count < most_probes && converged_ && (count < 4 || !is_settled()); ++count) {
    const DeviceVector right = system_.probe(count);
    const DeviceVector solution = solve(right, rows_, 1e-2);
    total += dot(right, solution);
    for (std::size_t term = 0; term < by_term.size(); ++term)
      by_term[term] += system_.term_freedom(system_.terms()[term], right, solution);
  }
  for (double& edf : by_term) edf /= count;
  return converged_;
}

}  // namespace tamarack::internal
