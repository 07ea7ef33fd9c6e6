#pragma once

#include "core/worker.hpp"

namespace tamarack::internal {

/// A group's usable rows. Kernels work on (y - centre) / scale, so that no offset or magnitude of y costs digits.
struct GroupTotals {
  Index rows = 0;
  double least_weight = 1;
  double centre = 0;
  double scale = 1;
};

/// A row of the weighted least-squares problem that the solvers see.
struct WorkingRow {
  double y;
  double root_weight;
};

/// The family of squared error, for one group. Its working rows do not depend on the fit, so one solve is all its IRLS.
class Gaussian {
 public:
  KOKKOS_INLINE_FUNCTION explicit Gaussian(const GroupTotals& totals) : totals_(totals), factor_(1 / totals.scale) {}

  [[nodiscard]] KOKKOS_INLINE_FUNCTION WorkingRow working(double y, double root_weight) const {
    return {(y - totals_.centre) * factor_, root_weight};
  }

  /// From a coefficient of the working y to one of y itself.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double coefficient(int column, double solved) const {
    return solved * totals_.scale + (column == 0 ? totals_.centre : 0);
  }

  /// From the working rows' residual sum of squares. NaN unless a degree of freedom is left.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double sigma(double rss, double edf) const {
    constexpr double rounding = 1e-6;
    const double freedom = static_cast<double>(totals_.rows) - edf;
    return freedom >= 1 - rounding ? totals_.scale * math::sqrt(rss) / math::sqrt(freedom) : missing;
  }

  /// Of a new row around its mean.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION static double variance(double sigma, double weight) {
    return sigma * sigma / math::fabs(weight);
  }

 private:
  GroupTotals totals_;
  double factor_;
};

}  // namespace tamarack::internal
