// netCDF-4 stores each variable along an unlimited dimension only as far as it was written.
#pragma once

#include "io/hdf5/input.hpp"

namespace tamarack::internal::hdf5 {

/// The length of the longest variable along one of a dataset's dimensions; 0 unless that is netCDF's.
hsize_t unlimited_length(const Object& dataset, int axis);

/// Puts the value that stands for missing in all of `memory`.
void fill_unwritten(const Object& dataset, hid_t memory_type, void* values, const Handle& memory);

}  // namespace tamarack::internal::hdf5
