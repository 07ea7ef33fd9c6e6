#pragma once

#include "solve/stencil.hpp"

namespace tamarack::internal {

/// A Stencil's banded Cholesky factor. Its diagonal is raised at rounding level, as far as a factor needs to exist.
class BandedFactor {
 public:
  /// `data_level` sets the scale of that shift where the diagonal is zero.
  BandedFactor(const Stencil& stencil, double data_level);

  /// In place. The result is NaN if the matrix is not finite.
  void solve(double* vector) const;

 private:
  std::vector<Index> place_of_;  ///< each node's number in the band
  int bandwidth_;
  HostMatrix<double> band_;
};

}  // namespace tamarack::internal
