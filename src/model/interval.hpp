#pragma once

#include "model/model.hpp"

namespace tamarack::internal {

/// Throws a UsageError unless the model can give prediction intervals that cover this share of new rows.
void check_interval(const Model& model, double coverage);

/// For each group, how many standard deviations such an interval reaches to each side. NaN where T - edf < 1.
HostArray<double> interval_reaches(const Model& model, double coverage);

}  // namespace tamarack::internal
