#pragma once

#include "forecast/block_predictor.hpp"

namespace tamarack::internal {

/// Whether an input is derived from the target.
bool reads_own_target(const Formula& formula);

/// Predicts the selected rows in time order, from the end of training. Their targets are hidden, so a lag that reaches
/// among them reads the forecast.
class Recursion {
 public:
  /// The whole team takes part, and an error is thrown on all of it.
  Recursion(const ExecutionSpace& space, const Model& model, Blocks& blocks);

  /// One row, with a value for each of the block's table.
  HostMatrix<double> forecast(BlockPredictor& predictor, Index block) const;

 private:
  const Model& model_;
  Blocks& blocks_;
  Tails tails_;
};

}  // namespace tamarack::internal
