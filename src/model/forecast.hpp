#pragma once

#include "model/predict.hpp"

namespace tamarack::internal {

/// Whether a lag of the target is among the inputs.
bool reads_own_target(const Formula& formula);

/// Predicts the selected rows of a block, which all follow the model's training, without reading their targets: a lag
/// that reaches one of them gets its forecast. The result has a value for each row of the table.
std::vector<double> forecast(BlockPredictor& predictor, const Model& model, const Shard& shard,
                             const InputBlock& block);

}  // namespace tamarack::internal
