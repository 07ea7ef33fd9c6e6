#pragma once

#include "core/worker.hpp"

namespace tamarack::internal {

/// Where one group's IRLS stands, in someone else's memory. It is all that its working rows depend on.
class Iterate {
 public:
  KOKKOS_INLINE_FUNCTION Iterate(int size, double* numbers) : size_(size), numbers_(numbers) {}
  [[nodiscard]] static constexpr Index length(Index size) { return head + 2 * size; }

  /// Before the first solve there are no coefficients, and each row starts from its y and this mean. After it, NaN.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double& first_mean() const { return numbers_[0]; }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool is_first() const { return !is_missing(first_mean()); }
  /// Of the working y, in place of the one in GroupTotals. It follows the fit, which wild targets do not move.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double& centre() const { return numbers_[1]; }
  /// See Nuisance.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double& dispersion() const { return numbers_[2]; }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double& caution() const { return numbers_[3]; }
  /// It keeps a fit finite where the likelihood has no maximum.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double& least_weight() const { return numbers_[4]; }
  /// On the link's scale.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double* coefficients() const { return numbers_ + head; }
  /// The slope of ln|ΦᵀWΦ + T·P| by the coefficients, through the weights. It is 0 until it is found.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double* tilt() const { return numbers_ + head + size_; }

 private:
  static constexpr int head = 5;

  int size_;
  double* numbers_;
};

}  // namespace tamarack::internal
