// The GCV score and its derivatives by ρ = ln λ, after Wood (2004). With A = ΦᵀWΦ + T·P, B = A⁻¹, θ the solution,
// S = T·P and Sⱼ one margin's share of it, c = B·S·θ and vⱼ = B·Sⱼ·θ:
//
//   ∂rss/∂ρⱼ = 2·cᵀSⱼθ          ∂²rss/∂ρⱼ∂ρₖ = 2·(vⱼᵀ(Sₖθ - S·vₖ - Sₖc) - vₖᵀSⱼc) + δⱼₖ·∂rss/∂ρⱼ
//   ∂edf/∂ρⱼ = -tr(Sⱼ·F)         ∂²edf/∂ρⱼ∂ρₖ = 2·tr(Sⱼ·B·Sₖ·F) + δⱼₖ·∂edf/∂ρⱼ,   where F = B·ΦᵀWΦ·B
#pragma once

#include "core/worker.hpp"

namespace tamarack::internal {

/// A fit's residual sum of squares and its edf, each with its derivatives. The curvatures lack the δ terms.
struct Sensitivity {
  struct Measure {
    double value;
    const double* slopes;
    const double* curvatures;  ///< row-major
  };
  Measure rss;
  Measure edf;
  double target_squares;
  double least_gain = 1e-9;  ///< the smallest fall in ln GCV that is worth a step
};

/// ln GCV at one point, in someone else's memory. A weighted mean of several groups' numbers is their pooled Score.
class Score {
 public:
  /// The residual of a noiseless series is rounding error. This share of y's sum of squares is added to cover it.
  static constexpr double rss_floor = 1e-12;

  KOKKOS_FUNCTION Score(int size, double* numbers) : size_(size), numbers_(numbers) {}

  [[nodiscard]] KOKKOS_FUNCTION static constexpr Index length(int size) { return 2 + Index{size} * (size + 3); }

  [[nodiscard]] KOKKOS_FUNCTION double* numbers() const { return numbers_; }

  /// Not finite where there is no score.
  [[nodiscard]] KOKKOS_FUNCTION double& value() const { return numbers_[0]; }
  /// A smaller change of the value is not worth finding, or is rounding error.
  [[nodiscard]] KOKKOS_FUNCTION double& resolution() const { return numbers_[1]; }
  /// More penalty costs fit and saves freedom. The slope of the value is their difference.
  [[nodiscard]] KOKKOS_FUNCTION double& cost(int j) const { return numbers_[2 + j]; }
  [[nodiscard]] KOKKOS_FUNCTION double& saving(int j) const { return numbers_[2 + size_ + j]; }
  [[nodiscard]] KOKKOS_FUNCTION double slope(int j) const { return cost(j) - saving(j); }
  /// ∂saving(j)/∂ρⱼ
  [[nodiscard]] KOKKOS_FUNCTION double& saving_slope(int j) const { return numbers_[2 + 2 * size_ + j]; }
  [[nodiscard]] KOKKOS_FUNCTION double& curvature(int j, int k) const { return numbers_[2 + Index{3 + j} * size_ + k]; }

  KOKKOS_FUNCTION void set(const Sensitivity& fit, double rows, double gamma) const {
    const double rss = fit.rss.value + rss_floor * fit.target_squares;
    const double freedom = rows - gamma * fit.edf.value;
    const double price = -2 * gamma / freedom;
    value() = freedom > 1e-6 ? math::log(rss / fit.target_squares * (rows / freedom) * (rows / freedom)) : missing;
    resolution() = greater(lesser(fit.least_gain, 1e-4 / rows), 2e-15 * fit.target_squares / rss);
    for (int j = 0; j < size_; ++j) {
      cost(j) = fit.rss.slopes[j] / rss;
      saving(j) = price * fit.edf.slopes[j];
    }
    double nothing = 0;
    for (int j = 0; j < size_; ++j) {
      for (int k = 0; k < size_; ++k) {
        const Index at = Index{j} * size_ + k;
        const double of_cost = fit.rss.curvatures[at] / rss - cost(j) * cost(k) + (j == k ? cost(j) : 0);
        const double of_saving = price * fit.edf.curvatures[at] - saving(j) * saving(k) / 2 + (j == k ? saving(j) : 0);
        if (j == k) saving_slope(j) = of_saving;
        curvature(j, k) = of_cost - of_saving;
        nothing += 0 * curvature(j, k);
      }
    }
    value() += nothing;  // NaN if any derivative is not finite
  }

 private:
  int size_;
  double* numbers_;
};

}  // namespace tamarack::internal
