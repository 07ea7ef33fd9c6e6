#include "io/hdf5_output.hpp"

#include <algorithm>
#include <cmath>

namespace tamarack::hdf5 {
namespace {

/// With no time stamps, the same results give the same bytes.
Handle timeless_creation(hid_t kind, const std::string& failure) {
  Handle properties(H5Pcreate(kind), failure);
  check(H5Pset_obj_track_times(properties.id(), false), failure);
  return properties;
}

std::string dataset_name(const std::string& column) {
  if (column == ".") return "%2E";
  std::string name;
  for (const char letter : column) name += letter == '/' ? "%2F" : std::string(1, letter);
  return name;
}

}  // namespace

OutputGroup OutputGroup::add_group(const std::string& name) const {
  const Handle creation = timeless_creation(H5P_GROUP_CREATE, failure_);
  return {H5Gcreate2(handle_.id(), name.c_str(), H5P_DEFAULT, creation.id(), H5P_DEFAULT), failure_};
}

void OutputGroup::add(const std::string& name, const std::vector<std::string>& texts) const {
  add_texts(name, texts, std::ssize(texts), [](Index row) { return row; });
}

void OutputGroup::add_columns(const Table& table) const {
  for (const auto& entry : table.columns()) {
    const std::string name = dataset_name(entry.first);
    const Column& column = entry.second;
    const ColumnView& view = column.view();
    if (column.is_text()) {
      const auto* codes = static_cast<const std::int32_t*>(view.data);
      add_texts(name, column.texts(), column.size(), [&](Index row) { return codes[row]; });
      continue;
    }
    view.visit([&]<class T>(const T* values) {
      add_array(name, values, {static_cast<hsize_t>(column.size())});
      if (std::isnan(view.fill)) return;
      // The stored value is exact, where `fill` may be a rounded 64-bit integer.
      const T* end = values + column.size();
      const T* fill = std::find_if(values, end, [&](T value) { return static_cast<double>(value) == view.fill; });
      if (fill != end) add_attribute(name, "_FillValue", native_type<T>(), fill);
    });
  }
}

void OutputGroup::set(const std::string& attribute, const std::string& text) const {
  add_attribute(".", attribute, text_type(std::max<std::size_t>(1, text.size())).id(), text.c_str());
}

void OutputGroup::add_dataset(const std::string& name, hid_t type, const void* values,
                              const std::vector<hsize_t>& shape) const {
  const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr), failure_);
  const Handle creation = timeless_creation(H5P_DATASET_CREATE, failure_);
  Handle dataset(H5Dcreate2(handle_.id(), name.c_str(), type, space.id(), H5P_DEFAULT, creation.id(), H5P_DEFAULT),
                 failure_);
  if (std::ranges::count(shape, 0) == 0) {
    check(H5Dwrite(dataset.id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values), failure_);
  }
  dataset.close(failure_);
}

void OutputGroup::add_attribute(const std::string& owner, const std::string& name, hid_t type,
                                const void* value) const {
  const Handle object(H5Oopen(handle_.id(), owner.c_str(), H5P_DEFAULT), failure_);
  const Handle space(H5Screate(H5S_SCALAR), failure_);
  Handle attribute(H5Acreate2(object.id(), name.c_str(), type, space.id(), H5P_DEFAULT, H5P_DEFAULT), failure_);
  check(H5Awrite(attribute.id(), type, value), failure_);
  attribute.close(failure_);
}

void OutputGroup::add_texts(const std::string& name, const std::vector<std::string>& texts, Index rows,
                            const std::function<Index(Index)>& pick) const {
  std::size_t width = 1;
  for (const std::string& text : texts) width = std::max(width, text.size());
  std::vector<char> padded(rows * width);
  for (Index row = 0; row < rows; ++row) {
    if (const Index text = pick(row); text >= 0) std::ranges::copy(texts[text], &padded[row * width]);
  }
  add_dataset(name, text_type(width).id(), padded.data(), {static_cast<hsize_t>(rows)});
}

Handle OutputGroup::text_type(std::size_t width) const {
  Handle type(H5Tcopy(H5T_C_S1), failure_);
  check(H5Tset_size(type.id(), width), failure_);
  check(H5Tset_strpad(type.id(), H5T_STR_NULLPAD), failure_);
  check(H5Tset_cset(type.id(), H5T_CSET_UTF8), failure_);
  return type;
}

void write_file(const OutputFile& output, const std::function<void(const OutputGroup&)>& fill) {
  const QuietErrors quiet;
  const std::string failure = "cannot write " + output.name();
  const Handle creation = timeless_creation(H5P_FILE_CREATE, failure);
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), failure);
  // The 1.8 format has checksums on its metadata, so a reader notices damage there. Aligned columns can be mapped.
  check(H5Pset_libver_bounds(access.id(), H5F_LIBVER_V18, H5F_LIBVER_V18), failure);
  check(H5Pset_alignment(access.id(), 1, sizeof(double)), failure);
  output.write_path([&](const std::string& path) {
    Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation.id(), access.id()), failure);
    fill(OutputGroup(H5Gopen2(file.id(), "/", H5P_DEFAULT), failure));
    file.close(failure);
  });
}

}  // namespace tamarack::hdf5
