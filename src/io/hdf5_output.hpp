#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/hdf5_handle.hpp"
#include "io/output_file.hpp"
#include "table/table.hpp"

namespace tamarack::hdf5 {

/// A group of a file that is being written. Text is stored as UTF-8 of a fixed width.
class OutputGroup {
 public:
  OutputGroup(hid_t id, std::string failure) : failure_(std::move(failure)), handle_(id, failure_) {}

  [[nodiscard]] OutputGroup add_group(const std::string& name) const;

  template <class T>
  void add_array(const std::string& name, const T* values, const std::vector<hsize_t>& shape) const {
    add_dataset(name, native_type<T>(), values, shape);
  }

  template <class T>
  void add(const std::string& name, const std::vector<T>& values) const {
    add_array(name, values.data(), {values.size()});
  }

  template <class T>
  void add(const std::string& name, const HostArray<T>& values) const {
    add_array(name, values.data(), {values.extent(0)});
  }

  template <class T>
  void add(const std::string& name, const HostMatrix<T>& values) const {
    add_array(name, values.data(), {values.extent(0), values.extent(1)});
  }

  void add(const std::string& name, const std::vector<std::string>& texts) const;

  /// One dataset per column, as `read_table` reads them. A '/' in a name becomes "%2F".
  void add_columns(const Table& table) const;

  template <class T>
  void set(const std::string& attribute, T number) const
    requires std::is_arithmetic_v<T>
  {
    add_attribute(".", attribute, native_type<T>(), &number);
  }

  void set(const std::string& attribute, const std::string& text) const;

 private:
  void add_dataset(const std::string& name, hid_t type, const void* values, const std::vector<hsize_t>& shape) const;
  void add_attribute(const std::string& owner, const std::string& name, hid_t type, const void* value) const;

  /// Row i holds `texts[pick(i)]`, or nothing where that is negative.
  void add_texts(const std::string& name, const std::vector<std::string>& texts, Index rows,
                 const std::function<Index(Index)>& pick) const;
  [[nodiscard]] Handle text_type(std::size_t width) const;

  std::string failure_;
  Handle handle_;
};

/// Writes `output` as an HDF5 file whose root `fill` fills.
void write_file(const OutputFile& output, const std::function<void(const OutputGroup&)>& fill);

}  // namespace tamarack::hdf5
