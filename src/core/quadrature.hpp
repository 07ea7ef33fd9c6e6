#pragma once

#include <cmath>
#include <numbers>
#include <vector>

namespace tamarack::internal {

struct QuadraturePoint {
  double place;
  double weight;
};

/// The Gauss–Legendre rule for the mean over [0, 1]. It is exact for polynomials of degree 2·count - 1.
inline std::vector<QuadraturePoint> gauss_rule(int count) {
  std::vector<QuadraturePoint> rule;
  for (int i = 0; i < count; ++i) {
    double x = -std::cos(std::numbers::pi * (i + 0.75) / (count + 0.5));
    double slope = 1;
    for (int newton_step = 0; newton_step < 8; ++newton_step) {
      double legendre = x;
      double before = 1;
      for (int n = 2; n <= count; ++n) {
        const double next = ((2 * n - 1) * x * legendre - (n - 1) * before) / n;
        before = legendre;
        legendre = next;
      }
      slope = count * (x * legendre - before) / (x * x - 1);
      x -= legendre / slope;
    }
    rule.push_back({(x + 1) / 2, 1 / ((1 - x * x) * slope * slope)});
  }
  return rule;
}

}  // namespace tamarack::internal
