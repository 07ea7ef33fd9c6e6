#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/index.hpp"
#include "io/hdf5/handle.hpp"

namespace tamarack::internal::hdf5 {

class Netcdf3File;

/// A group, a dataset or an attribute of a file that is being read. Every error names it.
class Object {
 public:
  /// One in the outline of a netCDF-3 file takes its values from that.
  Object(hid_t id, std::string name, const Netcdf3File* netcdf3 = nullptr)
      : name_(std::move(name)), handle_(id, failure()), netcdf3_(netcdf3) {}

  [[nodiscard]] hid_t id() const { return handle_.id(); }
  /// For messages, such as "'x' in 'data.h5'".
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string failure() const { return "cannot read " + name_; }

  [[nodiscard]] bool has_attribute(const std::string& name) const;
  [[nodiscard]] Object attribute(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> attributes() const;

  /// Empty unless there is such an attribute, with one text.
  [[nodiscard]] std::string text_attribute(const std::string& name) const;

  // Of a group.
  [[nodiscard]] bool is_group() const { return H5Iget_type(id()) == H5I_GROUP; }
  [[nodiscard]] std::vector<std::string> members() const;
  [[nodiscard]] bool has_member(const std::string& name) const;  ///< a dimension of an outer group counts
  [[nodiscard]] Object member(const std::string& path) const;
  [[nodiscard]] std::string path_of(const std::string& name) const;  ///< as HDF5 finds that member

  /// Whether a netCDF variable has a dimension's name but is not its coordinate. It is stored under another name.
  [[nodiscard]] bool is_non_coordinate(const std::string& name) const;

  // Of a dataset or an attribute.
  [[nodiscard]] Handle type() const;
  [[nodiscard]] bool is_text() const { return H5Tget_class(type().id()) == H5T_STRING; }
  /// As netCDF has it, an unlimited dimension is as long as its longest variable, and the others end in their fill.
  [[nodiscard]] const std::vector<Index>& shape() const;

  /// Whether it is netCDF's array of letters, whose last dimension runs along each text.
  [[nodiscard]] bool is_spelt_out() const {
    return is_text() && H5Tget_size(type().id()) == 1 &&
           (has_attribute("DIMENSION_LIST") || has_attribute("_Netcdf4Dimid")) && shape().size() > 1;
  }

  /// All the values, or a range of each of a dataset's first dimensions.
  struct Rows {
    Rows() = default;
    Rows(Span first) : ranges{first} {}  // NOLINT(google-explicit-constructor)
    explicit Rows(std::vector<Span> box) : ranges(std::move(box)) {}
    std::vector<Span> ranges;
  };

  /// The number of values. Throws if memory cannot hold them at `bytes_each`.
  [[nodiscard]] Index count(std::size_t bytes_each, const Rows& rows = {}) const;

  /// Converts them to `memory_type`.
  void read(hid_t memory_type, void* values, const Rows& rows = {}) const;

  template <class T>
  [[nodiscard]] std::vector<T> numbers(const Rows& rows = {}) const {
    std::vector<T> values(count(sizeof(T), rows));
    read(native_type<T>(), values.data(), rows);
    return values;
  }

  /// A null is a view with no data.
  void for_each_text(const std::function<void(std::string_view)>& visit, const Rows& rows = {}) const;
  [[nodiscard]] std::vector<std::string> texts() const;

  /// The only value.
  template <class T>
  [[nodiscard]] T number() const {
    require_one_value();
    return numbers<T>().front();
  }

  [[nodiscard]] std::string text() const;

 private:
  [[nodiscard]] bool is_attribute() const { return H5Iget_type(id()) == H5I_ATTR; }
  [[nodiscard]] Handle space() const;
  [[nodiscard]] std::vector<Span> box_of(const Rows& rows) const;
  void read_netcdf3(hid_t memory_type, void* values, const std::vector<Span>& box) const;
  void require_one_value() const;

  std::string name_;
  Handle handle_;
  const Netcdf3File* netcdf3_;
  mutable std::optional<std::vector<Index>> shape_;
};

class InputFile {
 public:
  explicit InputFile(const std::string& path);

  [[nodiscard]] const Object& root() const { return root_; }

  /// The open file's descriptor if `object` lies in this file, which an external link's does not.
  [[nodiscard]] std::optional<int> descriptor_holding(const Object& object) const;

 private:
  QuietErrors quiet_;
  std::shared_ptr<const Netcdf3File> netcdf3_;
  Handle file_;
  Object root_;
};

std::string path_in_file(hid_t object);

/// Whether `path` is a regular file with that format's signature.
bool is_hdf5(const std::string& path);
bool is_netcdf3(const std::string& path);

}  // namespace tamarack::internal::hdf5
