#pragma once

#include <memory>

#include "io/hdf5_input.hpp"
#include "table/column.hpp"

namespace tamarack::hdf5 {

/// Turns a file's 1-D datasets into Columns, which outlive it. Plain arrays of numbers are mapped, not copied.
class ColumnReader {
 public:
  explicit ColumnReader(const InputFile& file) : file_(file) {}

  [[nodiscard]] Column read(const Object& dataset);

 private:
  template <class T>
  [[nodiscard]] Column read_numbers(const Object& dataset);

  /// The dataset's values within the mapped file, or null unless they lie there as an array of `type`.
  [[nodiscard]] const void* find_in_place(const Object& dataset, hid_t type);

  const InputFile& file_;
  std::shared_ptr<const void> mapping_;
  std::size_t mapped_bytes_ = 0;
};

}  // namespace tamarack::hdf5
