// What the files of models and of accumulators share.
#pragma once

#include <tamarack/options.hpp>

#include "io/hdf5_input.hpp"
#include "io/hdf5_output.hpp"

namespace tamarack::internal {

/// `path`, if that is an HDF5 file. `kind` is what it should hold, such as "model".
std::string stored_path(const std::string& path, const std::string& kind);

void check_version(const hdf5::Object& root, const std::string& kind, const std::string& attribute, int version);

/// Throws an Error that says the file is damaged, unless it is `sound`.
void require(bool sound, const hdf5::Object& object, std::string_view flaw);

hdf5::Object member_of_shape(const hdf5::Object& group, const std::string& name, const std::vector<Index>& shape);

/// All but the solver's settings.
void save_options(const hdf5::OutputGroup& group, const FitOptions& options);
FitOptions load_options(const hdf5::Object& group);

}  // namespace tamarack::internal
