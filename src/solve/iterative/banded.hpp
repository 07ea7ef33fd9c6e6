#pragma once

#include "solve/iterative/stencil.hpp"

namespace tamarack::internal {

/// A Stencil's banded Cholesky factor. Its diagonal is raised at rounding level, as far as a factor needs to exist.
class BandedFactor {
 public:
  /// `data_level` sets the scale of that shift where the diagonal is zero.
  BandedFactor(const ExecutionSpace& space, const Stencil& stencil, double data_level);

  /// On the device. The result is NaN if the matrix is not finite.
  void solve(Workers& workers, const double* right, double* result) const;

 private:
  Array<Index> place_of_;  ///< each node's number in the band
  Matrix<double> band_;
  DeviceVector ordered_;
};

}  // namespace tamarack::internal
