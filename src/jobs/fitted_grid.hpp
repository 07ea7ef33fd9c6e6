#pragma once

#include "jobs/data_file.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

/// The axis with its `places`, which are -1 for a label that is not among its coordinates.
ModelGrid::KeyAxis place_labels(ModelGrid::KeyAxis own, const Column& coordinates, const GroupKeys& keys);

/// What a model keeps of the file that it was fitted to. Null unless that is a grid.
std::shared_ptr<const ModelGrid> fitted_grid(const DataFile& data, const Model& model);

}  // namespace tamarack::internal
