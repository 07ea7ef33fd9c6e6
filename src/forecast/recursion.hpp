#pragma once

#include "forecast/block_predictor.hpp"

namespace tamarack::internal {

/// Whether an input is derived from the target.
bool reads_own_target(const Formula& formula);

/// Predicts the selected rows in time order, from the end of training. Their targets are hidden, so a lag that reaches
/// among them reads the forecast. Unless the model is linear in it, that is held within the target's training range.
class Recursion {
 public:
  /// The whole team takes part, and an error is thrown on all of it. The selected rows span at most `horizon`.
  Recursion(const ExecutionSpace& space, const Model& model, Blocks& blocks, Duration horizon);

  /// One row, with a value for each of the block's table.
  HostMatrix<double> forecast(BlockPredictor& predictor, Index block) const;

 private:
  const Model& model_;
  Blocks& blocks_;
  Duration horizon_;
  Tails tails_;
};

}  // namespace tamarack::internal
