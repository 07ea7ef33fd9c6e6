#pragma once

#include "design/segments.hpp"
#include "forecast/block_predictor.hpp"

namespace tamarack::internal {

/// Takes the segments' predictions and their `se` from the link's scale to y's, and writes the quantile of a new row at
/// each level.
void add_bounds(const Model& model, const ResultColumns& columns, const std::vector<double>& levels,
                const LoadedBlock& block, const std::vector<Segment>& segments, const HostMatrix<double>& results);

}  // namespace tamarack::internal
