#include "terms/matern.hpp"

#include <cmath>

#include "core/quadrature.hpp"

namespace tamarack::internal {
namespace {

/// The kernel is a mixture of Gaussians: the mean of exp(-q/2τ) for τ ~ Gamma(ν, 1/ν). The trapezoid rule in log τ
/// converges exponentially, and unlike the Bessel form it overflows for no ν. Each place is the rate 1/2τ.
std::vector<QuadraturePoint> gaussian_mixture(double order) {
  constexpr double negligible = -42;  // as a logarithm
  constexpr double narrowest = -90;   // such Gaussians are zero from MaternTable::least on
  const double step = std::min(0.25, 0.4 / std::sqrt(order));
  std::vector<QuadraturePoint> mixture;
  double total = 0;
  for (const int direction : {1, -1}) {
    for (int i = direction == 1 ? 0 : 1;; ++i) {
      const double t = direction * i * step;
      const double log_weight = order * (t - std::expm1(t));
      if (log_weight < negligible) break;
      if (t < narrowest) {
        total += std::exp(log_weight) / -std::expm1(-order * step);  // the rest is a geometric series
        break;
      }
      total += mixture.emplace_back(QuadraturePoint{0.5 * std::exp(-t), std::exp(log_weight)}).weight;
    }
  }
  for (QuadraturePoint& gaussian : mixture) gaussian.weight /= total;
  return mixture;
}

}  // namespace

std::vector<double> MaternTable::build(double order) {
  // Beyond these orders the kernel no longer changes in double precision.
  const auto mixture = gaussian_mixture(std::clamp(order, 1e-20, 1e16));
  const auto kernel = [&](double q) {
    double sum = 0;
    for (const auto& [rate, weight] : mixture) sum += q * rate < 50 ? weight * std::exp(-q * rate) : 0;
    return sum;
  };
  std::vector<double> table{0};
  for (Index piece = 0; kernel(edge_of(piece)) > 1e-18; ++piece, ++table[0]) {
    table.resize(table.size() + terms);
    double* chebyshev = &table[table.size() - terms];
    for (int node = 0; node < terms; ++node) {
      const double angle = pi * (node + 0.5) / terms;
      const double value = kernel(std::lerp(edge_of(piece), edge_of(piece + 1), (std::cos(angle) + 1) / 2));
      for (int j = 0; j < terms; ++j) chebyshev[j] += (j == 0 ? 1.0 : 2.0) / terms * value * std::cos(j * angle);
    }
  }
  return table;
}

}  // namespace tamarack::internal
