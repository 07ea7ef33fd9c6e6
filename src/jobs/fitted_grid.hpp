#pragma once

#include "jobs/data_file.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

/// What a model keeps of the file that it was fitted to. Null unless that is a grid.
std::shared_ptr<const ModelGrid> fitted_grid(const DataFile& data, const Model& model);

}  // namespace tamarack::internal
