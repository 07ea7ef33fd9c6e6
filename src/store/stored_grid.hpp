// The group /grid of a model file.
#pragma once

#include "io/hdf5/input.hpp"
#include "io/hdf5/output.hpp"
#include "model/model_grid.hpp"

namespace tamarack::internal {

void save_grid(const hdf5::OutputGroup& group, const ModelGrid& grid);
ModelGrid load_grid(const hdf5::InputFile& file, const hdf5::Object& group, const GroupKeys& keys);

}  // namespace tamarack::internal
