// Correlated residuals carry less information than their number says. γ is how many rows count as one.
#pragma once

#include "solve/solver.hpp"

namespace tamarack::internal {

/// What a group's first fit says of its noise, in someone else's memory.
class Noise {
 public:
  /// Below this, γ is not worth tuning again for.
  static constexpr double notable_gamma = 1.1;

  KOKKOS_FUNCTION explicit Noise(double* numbers) : numbers_(numbers) {}
  [[nodiscard]] static constexpr Index length(Index terms) { return 3 + 2 * terms; }

  /// σ² of the working y; NaN if it is not known.
  [[nodiscard]] KOKKOS_FUNCTION double& variance() const { return numbers_[0]; }
  [[nodiscard]] KOKKOS_FUNCTION double& rho() const { return numbers_[1]; }
  /// For what changes slowly.
  [[nodiscard]] KOKKOS_FUNCTION double& gamma() const { return numbers_[2]; }
  /// How much of the noise can pass for a term's wiggles.
  [[nodiscard]] KOKKOS_FUNCTION double& tuning_gamma(int term) const { return numbers_[3 + 2 * term]; }
  /// How much it adds to the variance of the term's effect.
  [[nodiscard]] KOKKOS_FUNCTION double& band_gamma(int term) const { return numbers_[4 + 2 * term]; }

  /// Gives all terms one γ, and leaves the rest unknown.
  void assume(int terms, double gamma) const {
    std::fill_n(numbers_, length(terms), gamma);
    variance() = rho() = missing;
  }

 private:
  double* numbers_;
};

/// Whether each group's rows are to be measured in time order. An accumulator has none.
bool measures_noise(const SolveContext& context);

/// Writes the Noise of some members of a solved batch to their groups' rows of `by_group`. Unless it is measured, γ is
/// as stated, or 1. IRLS has its own estimate of the variance, which stays.
void estimate_noise(const SolveContext& context, Workers& workers, const std::vector<Index>& batch,
                    const std::vector<Index>& members, const Solutions& solutions, const HostMatrix<double>& by_group);

}  // namespace tamarack::internal
