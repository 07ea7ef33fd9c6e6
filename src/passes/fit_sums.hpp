#pragma once

#include "core/worker.hpp"

namespace tamarack::internal {

struct Design;
class Segments;

/// What a group's rows say of a step δ from its Iterate, or from 0 if it has none. Each sum has the prior weights in
/// it.
struct FitSums {
  enum Sum : std::uint8_t {
    // Of the step, with the weights from before it.
    curvature,  ///< Σw·(Φδ)²
    remainder,  ///< how much more the deviance rose than its slope promised
    // After it.
    deviance,
    score_squares,
    weights,
    observed,  ///< the family's Moments
    expected,
    next_observed,  ///< the same, with `dispersion_nudge` times the dispersion
    next_expected,
    linear,          ///< Σw·Φθ
    linear_squares,  ///< around the Iterate's centre
    prior_weights,
    fourth_roots,  ///< of the residuals' sizes, with no link
    smearing,      ///< of e^residual, for a transformed target
    sum_count
  };
  enum Maximum : std::uint8_t { change, score_square, negated_fit, fraction_of_target, maximum_count };
  static constexpr int by_family = linear;  ///< how many sums the family has a part in
  static constexpr double dispersion_nudge = 1.01;

  double sums[sum_count] = {};
  double maxima[maximum_count] = {};  ///< none is below 0

  KOKKOS_INLINE_FUNCTION void append(const FitSums& more) {
    for (int i = 0; i < sum_count; ++i) sums[i] += more.sums[i];
    for (int i = 0; i < maximum_count; ++i) maxima[i] = greater(maxima[i], more.maxima[i]);
  }
};

/// One for each segment. `steps` has each member's δ, on the link's scale.
Matrix<FitSums> find_fit_sums(Workers& workers, const Design& design, const Segments& segments,
                              const Matrix<double>& steps);

/// Writes each member's tilt (see Iterate), Φᵀ(w′·h), where a row's h is φᵀA⁻¹φ and w′ its weight's slope by η.
void find_tilts(Workers& workers, const Design& design, const Segments& segments, const Matrix<double>& inverses,
                const Matrix<double>& tilts);

}  // namespace tamarack::internal
