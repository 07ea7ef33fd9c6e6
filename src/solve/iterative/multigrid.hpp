#pragma once

#include <optional>

#include "solve/iterative/banded.hpp"
#include "solve/iterative/smoother.hpp"

namespace tamarack::internal {

/// How large a banded factor may be.
struct BandLimit {
  double flops = 0;
  double bytes = 0;

  [[nodiscard]] bool allows(const Grid& grid) const { return grid.band_flops() <= flops && grid.band_bytes() <= bytes; }
};

/// An approximate inverse of one term's block: V-cycles down to the first grid whose band is within the limit. If the
/// term's own is, that is its exact inverse.
class Multigrid {
 public:
  Multigrid(const Grid& grid, const MatrixFreeSystem& system, int term, BandLimit limit);

  /// On the device.
  void solve(const double* right, double* result) const { cycle(0, right, result); }

 private:
  struct Transfer {
    AxisMatrix prolongation;
    AxisMatrix restriction;
    Index outer;
    Index inner;
    DeviceVector coarse;  ///< room for what the restriction gives
  };

  struct Level {
    Smoother smoother;
    DeviceVector residual;
    std::vector<Transfer> transfers;  ///< to the next level, one axis at a time
  };

  /// `result` may be `right`.
  void cycle(std::size_t depth, const double* right, double* result) const;

  Workers& workers_;
  std::vector<Level> levels_;
  std::optional<BandedFactor> coarsest_;  ///< none if no axis can be coarsened to within the limit
};

}  // namespace tamarack::internal
