#pragma once

#include "solve/iterative/coarse_space.hpp"
#include "solve/iterative/nystrom.hpp"
#include "solve/plan.hpp"

namespace tamarack::internal {

/// M⁻¹ for one group. `automatic` is the sum of a block for each term, by its structure, and of a coarse space.
/// The host builds it from sums over the rows, and the device applies it.
class Preconditioner {
 public:
  Preconditioner(const MatrixFreeSystem& system, const IterativePlan& plan, Preconditioning kind);

  [[nodiscard]] Preconditioning kind() const { return kind_; }
  void apply(const DeviceVector& residual, const DeviceVector& result) const;

  /// Makes a solution the one of least norm.
  void finish(const DeviceVector& solution) const { coarse_.remove_null_directions(solution); }

  /// The largest coefficient of a term on a grid, which bounds its values even where there are no rows.
  [[nodiscard]] double largest_grid_coefficient(const DeviceVector& v) const;

 private:
  std::vector<TermColumns> build_blocks();

  const MatrixFreeSystem& system_;
  const IterativePlan& plan_;
  Preconditioning kind_;
  DeviceVector inverse_diagonal_;
  std::vector<std::pair<Index, Multigrid>> grids_;  ///< each with its first column
  std::optional<Nystrom> nystrom_;
  CoarseSpace coarse_;
};

}  // namespace tamarack::internal
