#pragma once

#include "model/predict.hpp"

namespace tamarack::internal {

/// Whether an input is derived from the target.
bool reads_own_target(const Formula& formula);

/// Predicts the selected rows in time order, from the end of training. Their targets are hidden, so a lag that reaches
/// among them reads the forecast.
class Forecaster {
 public:
  /// The whole team takes part, and an error is thrown on all of it.
  Forecaster(const ExecutionSpace& space, const Model& model, Blocks& blocks);

  /// A value for each row of the block's table.
  std::vector<double> forecast(BlockPredictor& predictor, Index block) const;

 private:
  const Model& model_;
  Blocks& blocks_;
  Tails tails_;
};

}  // namespace tamarack::internal
