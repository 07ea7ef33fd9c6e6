#pragma once

#include <optional>

#include "solve/banded.hpp"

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
  Multigrid(const Grid& grid, const GroupSystem& system, int term, BandLimit limit);

  [[nodiscard]] Index size() const { return size_; }

  /// In place.
  void solve(double* vector) const { cycle(0, vector); }

 private:
  struct Transfer {
    SparseRows prolongation;
    SparseRows restriction;
    Index outer;
    Index inner;
  };

  struct Level {
    Stencil stencil;
    std::vector<Transfer> transfers;  ///< to the next level, one axis at a time
  };

  void cycle(std::size_t depth, double* vector) const;

  std::vector<Level> levels_;
  std::optional<BandedFactor> coarsest_;  ///< none if no axis can be coarsened to within the limit
  Index size_;
  double floor_;  ///< keeps a zero diagonal from dividing
};

}  // namespace tamarack::internal
