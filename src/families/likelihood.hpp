// A family is a plain struct that derives from Likelihood, and has:
//
//   traits                       its FamilyTraits
//   slopes(y, eta, nuisance)     of a row's log-likelihood by the linear predictor η, at a prior weight of 1
//   deviance(y, eta, dispersion) twice that log-likelihood's shortfall, so that its slope is -2·score
//   loss(y, eta)                 see Family::loss
//
// None of these may branch or call out, so that loops over rows vectorise.
#pragma once

#include "families/family.hpp"
#include "families/logarithms.hpp"

// For the long bodies of those loops, which a compiler would otherwise call row by row.
#define TAMARACK_INLINED __attribute__((always_inline))

namespace tamarack::internal {

struct Slopes {
  double score;
  double weight;            ///< minus the score's own slope, as far as Newton's method can trust it
  double expected = 1;      ///< the weight's mean over y, up to a factor
  double weight_slope = 0;  ///< where REML allows for it
};

/// What a group's weights depend on, beside its fit.
struct Nuisance {
  double dispersion;
  /// Up to 1. A row whose loss is flat or concave keeps this share of a weight that is safe.
  double caution;
};

/// A row's part in the two sums whose ratio fixes the dispersion. More dispersion raises `expected` over `observed`.
struct Moments {
  double observed = 0;
  double expected = 0;
};

/// The parts of a family that most leave as they are.
struct Likelihood {
  double parameter;

  /// IRLS starts from y and the group's mean, with this share of y.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double first_share(double /*mean*/) const { return 0.5; }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Moments moments(double /*y*/, double /*eta*/, double /*dispersion*/) const {
    return {};
  }

  /// Of `expected` to `observed`, at the right dispersion. The fit has used up a `share` of the rows' freedom.
  [[nodiscard]] double wanted_ratio(double share) const { return 1 / (1 - share); }
};

KOKKOS_FORCEINLINE_FUNCTION double link_of(Link link, double mean) {
  const double odds = link == Link::logit ? mean / (1 - mean) : mean;
  return link == Link::identity ? mean : logarithm(odds);
}

}  // namespace tamarack::internal
