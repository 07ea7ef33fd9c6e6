#pragma once

#include "io/hdf5_input.hpp"
#include "table/column.hpp"

namespace tamarack::internal::hdf5 {

/// Some rows of a 1-D dataset. The Column outlives the file. Plain arrays of numbers are mapped, not copied.
Column read_column(const InputFile& file, const Object& dataset, Span rows);

}  // namespace tamarack::internal::hdf5
