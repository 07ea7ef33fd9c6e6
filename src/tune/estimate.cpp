#include "tune/estimate.hpp"

#include <cmath>
#include <numeric>

namespace tamarack::internal {
namespace {

/// For solves that give only curvatures, which steer the steps but do not move the minimum.
constexpr double rough_tolerance = 0.1;

/// The least eigenvalue above 0, to within a small factor. An operator's is unknown, and is taken to be far down.
double least_eigenvalue(const MarginPenalty& margin) {
  if (margin.unit.null_dimension) return std::pow(pi / margin.unit.size, 2 * *margin.unit.null_dimension);
  if (!margin.unit.is_diagonal()) return 1e-8 * std::ranges::max(margin.diagonal);
  double least = infinity;
  for (const double value : margin.diagonal) least = value > 0 ? std::min(least, value) : least;
  return least;
}

}  // namespace

std::vector<Bracket> estimate_brackets(const GroupSystem& system, const std::vector<Knob>& knobs) {
  constexpr double reach = 1e5;  // further out, conjugate gradients slow down
  const auto rows = static_cast<double>(system.rows());
  const Vector& diagonal = system.moments().diagonal;
  std::vector<Bracket> brackets;
  for (const Knob& knob : knobs) {
    const TermSystem& term = system.terms()[knob.term];
    if (term.held) {
      brackets.emplace_back(diagonal[0] / rows, 1, 1, reach);
      continue;
    }
    const MarginPenalty& margin = term.margins[knob.margin - term.first_margin];
    const double trace = std::accumulate(&diagonal[term.columns.begin], diagonal.data() + term.columns.end, 0.0);
    brackets.emplace_back(trace / static_cast<double>(term.columns.size()) / rows, least_eigenvalue(margin),
                          std::ranges::max(margin.diagonal), reach);
  }
  return brackets;
}

Estimator::Estimator(const GroupSystem& system, const Preconditioner& preconditioner, const SolverSettings& settings,
                     double gamma)
    : system_(system),
      preconditioner_(preconditioner),

      settings_(settings),
      gamma_(gamma),
      rows_(static_cast<double>(system.rows())) {}

DeviceVector Estimator::solve(const DeviceVector& right, double size, double tolerance) {
  if (!converged_ || !(size > 0)) return zero_vector(system_.workers(), system_.size());
  const Iterated result =
      conjugate_gradients(system_, preconditioner_, right, size, tolerance, settings_.max_iterations);
  converged_ = result.converged;
  return result.solution;
}

std::vector<DeviceVector> Estimator::shares_of(const std::vector<Knob>& knobs, const DeviceVector& v) const {
  std::vector<DeviceVector> shares;
  for (const Knob& knob : knobs) {
    const TermSystem& term = system_.terms()[knob.term];
    const DeviceVector& share = shares.emplace_back(zero_vector(system_.workers(), system_.size()));
    if (term.held) continue;
    system_.add_penalty(term.margins[knob.margin - term.first_margin], v.data() + term.columns.begin,
                        share.data() + term.columns.begin);
  }
  return shares;
}

DeviceVector Estimator::penalty_of(const DeviceVector& v) const {
  DeviceVector product = zero_vector(system_.workers(), system_.size());
  system_.add_penalties(v, product);
  return product;
}

double Estimator::differentiate_rss(const std::vector<Knob>& knobs, Vector& slopes, Vector& curvatures) {
  const DeviceVector solution = solve(system_.right(), system_.moments().target_squares, settings_.tolerance / 10);
  const DeviceVector force = penalty_of(solution);
  const DeviceVector bias = solve(force, dot(force, solution), 10 * settings_.tolerance);
  const std::vector<DeviceVector> forces = shares_of(knobs, solution);
  const std::vector<DeviceVector> pulls = shares_of(knobs, bias);
  std::vector<DeviceVector> shifts;
  shifts.reserve(knobs.size());
  for (const DeviceVector& own : forces) shifts.push_back(solve(own, dot(own, solution), rough_tolerance / 10));
  for (std::size_t k = 0; k < knobs.size(); ++k) {
    slopes[k] = 2 * dot(bias, forces[k]);
    const DeviceVector resisted = penalty_of(shifts[k]);
    for (std::size_t j = 0; j < knobs.size(); ++j) {
      curvatures[j * knobs.size() + k] = 2 * (dot(shifts[j], forces[k]) - dot(shifts[j], resisted) -
                                              dot(shifts[j], pulls[k]) - dot(shifts[k], pulls[j]));
    }
  }
  // What the solution lacks changes the sum to first order, by an amount that its residual tells.
  const auto product = allocate<DeviceVector>("product", solution.size());
  system_.multiply(solution, product);
  return system_.design().residual_squares(solution) - 2 * (dot(bias, system_.right()) - dot(bias, product));
}

double Estimator::differentiate_edf(const std::vector<Knob>& knobs, Vector& slopes, Vector& curvatures) {
  const int count = std::clamp(static_cast<int>(1e4 / rows_), 2, 48);
  double edf = 0;
  for (int probe = 0; probe < count; ++probe) {
    const DeviceVector right = system_.probe(probe);
    const DeviceVector solution = solve(right, rows_, settings_.tolerance);
    const std::vector<DeviceVector> forces = shares_of(knobs, solution);
    edf += dot(right, solution) / count;
    for (std::size_t k = 0; k < knobs.size(); ++k) {
      slopes[k] -= dot(solution, forces[k]) / count;
      const DeviceVector shift = solve(forces[k], dot(solution, forces[k]), rough_tolerance);
      for (std::size_t j = 0; j < knobs.size(); ++j)
        curvatures[j * knobs.size() + k] += 2 * dot(forces[j], shift) / count;
    }
  }
  return edf;
}

bool Estimator::score(const std::vector<Knob>& knobs, const Score& score) {
  Vector rss_slopes(knobs.size());
  Vector edf_slopes(knobs.size());
  Vector rss_curvatures(knobs.size() * knobs.size());
  Vector edf_curvatures(rss_curvatures.size());
  const double rss = std::max(0.0, differentiate_rss(knobs, rss_slopes, rss_curvatures));
  const double edf = differentiate_edf(knobs, edf_slopes, edf_curvatures);
  score.set({{rss, rss_slopes.data(), rss_curvatures.data()},
             {edf, edf_slopes.data(), edf_curvatures.data()},
             system_.moments().target_squares,
             1e-8},
            rows_, gamma_);
  return converged_;
}

bool Estimator::measure(Freedom& freedom) {
  constexpr int most_probes = 512;
  Workers& workers = system_.workers();
  const DeviceVector column_sums = upload(workers.space(), "column_sums", system_.moments().sums);
  const double* sums = column_sums.data();
  freedom = {0, Vector(system_.terms().size())};
  int count = 0;
  // One probe's variance is at most twice the edf.
  const auto is_settled = [&] {
    const double edf = freedom.edf / count;
    return 2 * gamma_ * std::sqrt(2 * edf / count) <= 2e-3 * (rows_ - gamma_ * edf);
  };
  for (; count < most_probes && converged_ && (count < 4 || !is_settled()); ++count) {
    const DeviceVector right = system_.probe(count);
    const DeviceVector solution = solve(right, rows_, 1e-2);
    freedom.edf += dot(right, solution);
    for (std::size_t term = 0; term < freedom.by_term.size(); ++term) {
      const Span columns = system_.terms()[term].columns;
      const double* x = solution.data();
      const double* b = right.data();
      freedom.by_term[term] += sum_entries(
          workers, "term_freedom", columns.size(), KOKKOS_LAMBDA(Index offset) {
            const Index i = columns.begin + offset;
            return x[i] * (b[i] - b[0] * sums[i] / sums[0]);
          });
    }
  }
  for (double& edf : freedom.by_term) edf /= count;
  // The intercept's share is known.
  freedom.edf = std::accumulate(freedom.by_term.begin(), freedom.by_term.end(), 1.0);
  return converged_;
}

}  // namespace tamarack::internal
