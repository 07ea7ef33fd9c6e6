// What the files of models and of accumulators share.
#pragma once

#include "io/hdf5/input.hpp"
#include "io/hdf5/output.hpp"
#include "model/option_schema.hpp"
#include "time/time.hpp"

namespace tamarack::internal {

/// `path`, if that is an HDF5 file. `kind` is what it should hold, such as "model".
std::string stored_path(const std::string& path, const std::string& kind);

/// The file's format version. Throws if it has none, or one that is later than this build's.
int stored_version(const hdf5::Object& root, const std::string& kind, const std::string& attribute);

/// Throws an Error that says the file is damaged, unless it is `sound`.
void require(bool sound, const hdf5::Object& object, std::string_view flaw);

hdf5::Object member_of_shape(const hdf5::Object& group, const std::string& name, const std::vector<Index>& shape);

void save_labels(const hdf5::OutputGroup& group, const std::string& name, const Labels& labels);
Labels stored_labels(const hdf5::Object& dataset);

/// `with_machine` adds those that describe the machine, for a file whose work goes on.
void save_options(const hdf5::OutputGroup& group, const FitOptions& options, bool with_machine);
FitOptions load_options(const hdf5::Object& group, int version);

void save_times(const hdf5::OutputGroup& group, const UnitsByColumn& all, const OffsetsByColumn& offsets);
UnitsByColumn load_units(const hdf5::Object& group);
OffsetsByColumn load_offsets(const hdf5::Object& group);

}  // namespace tamarack::internal
