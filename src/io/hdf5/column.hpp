#pragma once

#include "data/column.hpp"
#include "io/hdf5/input.hpp"

namespace tamarack::internal::hdf5 {

Column read_texts(const Object& dataset, const Object::Rows& rows);

/// A box of a dataset, in its own order. The Column outlives the file. Plain arrays of numbers are mapped, not copied.
Column read_column(const InputFile& file, const Object& dataset, const Object::Rows& rows);

}  // namespace tamarack::internal::hdf5
