// Large arrays are written by all ranks at once. The root makes the file through HDF5, with room for them, and each
// rank then writes its own rows straight to their place. Unlike a collective H5Dwrite, that reports a full disk on the
// rank that met it and cannot leave the others waiting.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/table.hpp"
#include "io/hdf5/handle.hpp"
#include "io/root_output.hpp"

namespace tamarack::internal::hdf5 {

/// A column's name as a dataset's: a '/' becomes "%2F".
std::string dataset_name(const std::string& column);

/// Whether a column of such texts takes less room at varying lengths, or little more.
bool are_too_long_to_pad(const std::vector<std::string>& texts);

/// Whether a result is in its target's units.
inline bool has_units(const std::string& result) { return !result.starts_with("weight:"); }

/// A group of a file that is being written. Text is stored as UTF-8.
class OutputGroup {
 public:
  /// `reserved` gets the offset and the bytes per row of each array that is reserved.
  OutputGroup(hid_t id, std::string failure, std::vector<Index>& reserved)
      : failure_(std::move(failure)), handle_(id, failure_), reserved_(reserved) {}

  [[nodiscard]] OutputGroup add_group(const std::string& name) const;

  template <class T>
  void add(const std::string& name, const std::vector<T>& values) const {
    add_dataset(name, native_type<T>(), values.data(), std::vector<hsize_t>(1, values.size()));
  }

  template <class T>
  void add(const std::string& name, const HostMatrix<T>& values) const {
    add_dataset(name, native_type<T>(), values.data(), {values.extent(0), values.extent(1)});
  }

  void add(const std::string& name, const std::vector<std::string>& texts) const;

  /// A dataset that the root fills with `write_texts`. A missing text is empty there.
  void add_varying_texts(const std::string& name, Index rows) const;
  void write_texts(const std::string& name, Index first_row, const Column& texts) const;

  /// Room for an array that a RowWriter fills. A row is one value unless the array is a matrix of `whole_rows`.
  void reserve(const std::string& name, hid_t type, const std::vector<hsize_t>& shape, bool whole_rows = true) const;

  /// The same for a column that is stored as `like` is. That has its longest text, and its fill value if any row does.
  void reserve_column(const std::string& name, const Column& like, Index rows) const;

  template <class T>
  void set(const std::string& attribute, T number) const
    requires std::is_arithmetic_v<T>
  {
    add_attribute(".", attribute, native_type<T>(), &number);
  }

  void set(const std::string& attribute, const std::string& text, const std::string& owner = ".") const;

  void add_dataset(const std::string& name, hid_t type, const void* values, const std::vector<hsize_t>& shape) const;
  void add_attribute(const std::string& owner, const std::string& name, hid_t type, const void* values,
                     hsize_t count = 1) const;

  /// As netCDF's strings, which vary in length.
  void add_strings(const std::string& name, const Column& texts, const std::vector<hsize_t>& shape) const;

  /// netCDF's dimensions: that of a coordinate which is written already, and one with no coordinate.
  void make_dimension(const std::string& name) const;
  void add_dimension(const std::string& name, Index length) const;
  void attach(const std::string& array, unsigned axis, const std::string& dimension) const;

  [[nodiscard]] Handle open(const std::string& name) const {
    return {H5Oopen(handle_.id(), name.c_str(), H5P_DEFAULT), failure_};
  }
  [[nodiscard]] Handle text_type(std::size_t width) const;
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  [[nodiscard]] Handle create(const std::string& name, hid_t type, const std::vector<hsize_t>& shape) const;

  std::string failure_;
  Handle handle_;
  std::vector<Index>& reserved_;
};

/// Fills the reserved arrays, which count from 0 in the order of their reserving.
class RowWriter {
 public:
  RowWriter(const Descriptor& file, const std::vector<Index>& reserved) : file_(file), reserved_(reserved) {}

  void write(Index array, Span rows, const void* values) const;
  void write(Index array, Index first_row, const Column& column) const;

 private:
  const Descriptor& file_;
  const std::vector<Index>& reserved_;
};

/// The root calls `lay_out` with the file's root group, and then every rank calls `fill`.
void write_file(
    const RootOutput& output, const std::function<void(const OutputGroup&)>& lay_out,
    const std::function<void(const RowWriter&)>& fill = [](const RowWriter&) {});

}  // namespace tamarack::internal::hdf5
