#pragma once

#include "passes/cell_plan.hpp"
#include "passes/shared_inputs.hpp"

namespace tamarack::internal {

/// Sums one fit's Gram matrices, by the way that takes the least work. All ways give what `accumulate_grams` does.
class GramSums {
 public:
  void add(Workers& workers, const Basis& basis, const Design& design, const Segments& segments,
           const Matrix<double>& grams);

  /// The same for all the rows that these groups have in a block, which other groups may share.
  void add_sharing(Workers& workers, const Basis& basis, const Design& design, Index block, const Segments& segments,
                   const Matrix<double>& grams);

  [[nodiscard]] SharedInputs& shared() { return shared_; }

 private:
  std::optional<GramOrder> order_;
#ifndef TAMARACK_TEAM_WORKERS
  std::optional<CellPlan> cells_;
  Index planned_rows_ = 0;  ///< of the segment that `cells_` was chosen for
#endif
  SharedInputs shared_;
};

}  // namespace tamarack::internal
