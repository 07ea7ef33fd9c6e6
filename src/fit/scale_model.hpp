#pragma once

#include "fit/driver.hpp"

namespace tamarack::internal {

/// `fit_groups` for a formula with a `scale`. It fits the mean, and then twice over the squared residuals and the mean
/// again, with the weights 1/σ² that those give. The monitor follows the last fit.
void fit_with_scale(const ExecutionSpace& space, TrainingSet& training, Model& model, FitMonitor& monitor);

}  // namespace tamarack::internal
