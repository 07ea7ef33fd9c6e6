#pragma once

#include "design/blocks.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

/// One group's fit in full, so that anyone can check it: design · coefficients is the prediction.
struct Explanation {
  HostMatrix<double> design;   ///< the group's rows in the table's order × D; NaN in a row that has no prediction
  HostMatrix<double> penalty;  ///< D × D, with λ and the jitter
  std::vector<double> coefficients;
};

/// For a group that the model holds, in this process alone.
/// Throws if the group is not `ok`, or if the matrices cannot fit in memory.
Explanation explain(const ExecutionSpace& space, const Model& fitted, const Dataset& dataset, Index group);

}  // namespace tamarack::internal
