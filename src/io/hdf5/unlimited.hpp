// netCDF-4 stores each variable along an unlimited dimension only as far as it was written.
#pragma once

#include "io/hdf5/handle.hpp"

namespace tamarack::internal::hdf5 {

/// The length of the longest variable along one of a dataset's dimensions; 0 unless that is netCDF's.
hsize_t unlimited_length(hid_t dataset, int axis, const std::string& failure);

/// Puts the value that stands for missing in all of `memory`.
void fill_unwritten(hid_t dataset, hid_t memory_type, void* values, hid_t memory, const std::string& failure);

}  // namespace tamarack::internal::hdf5
