#include "io/hdf5/output.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <hdf5_hl.h>
#include <tamarack/error.hpp>

namespace tamarack::internal::hdf5 {
namespace {

/// With no time stamps, the same results give the same bytes. netCDF adds only to a file that keeps the order of its
/// members and attributes.
Handle timeless_creation(hid_t kind, const std::string& failure) {
  Handle properties(H5Pcreate(kind), failure);
  check(H5Pset_obj_track_times(properties.id(), false), failure);
  constexpr unsigned ordered = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
  check(H5Pset_attr_creation_order(properties.id(), ordered), failure);
  if (kind != H5P_DATASET_CREATE) check(H5Pset_link_creation_order(properties.id(), ordered), failure);
  return properties;
}

std::size_t width_of(const std::vector<std::string>& texts) {
  std::size_t width = 1;
  for (const std::string& text : texts) width = std::max(width, text.size());
  return width;
}

std::vector<const char*> pointers_to(const Column& texts) {
  std::vector<const char*> pointers(texts.size(), "");
  for (Index i = 0; i < texts.size(); ++i) {
    if (!std::isnan(texts.value(i))) pointers[i] = texts.texts()[static_cast<std::size_t>(texts.value(i))].c_str();
  }
  return pointers;
}

}  // namespace

bool are_too_long_to_pad(const std::vector<std::string>& texts) { return width_of(texts) > 64; }

std::string dataset_name(const std::string& column) {
  if (column == ".") return "%2E";
  std::string name;
  for (const char letter : column) name += letter == '/' ? "%2F" : std::string(1, letter);
  return name;
}

OutputGroup OutputGroup::add_group(const std::string& name) const {
  const Handle creation = timeless_creation(H5P_GROUP_CREATE, failure_);
  return {H5Gcreate2(handle_.id(), name.c_str(), H5P_DEFAULT, creation.id(), H5P_DEFAULT), failure_, reserved_};
}

void OutputGroup::add(const std::string& name, const std::vector<std::string>& texts) const {
  if (are_too_long_to_pad(texts)) {
    std::vector<std::int32_t> codes(texts.size());
    std::iota(codes.begin(), codes.end(), 0);
    return add_strings(name, {std::move(codes), texts}, {texts.size()});
  }
  const std::size_t width = width_of(texts);
  std::vector<char> padded(texts.size() * width);
  for (std::size_t row = 0; row < texts.size(); ++row) std::ranges::copy(texts[row], &padded[row * width]);
  add_dataset(name, text_type(width).id(), padded.data(), {texts.size()});
}

void OutputGroup::add_strings(const std::string& name, const Column& texts, const std::vector<hsize_t>& shape) const {
  add_dataset(name, text_type(H5T_VARIABLE).id(), static_cast<const void*>(pointers_to(texts).data()), shape);
}

void OutputGroup::add_varying_texts(const std::string& name, Index rows) const {
  create(name, text_type(H5T_VARIABLE).id(), {static_cast<hsize_t>(rows)}).close(failure_);
}

void OutputGroup::write_texts(const std::string& name, Index first_row, const Column& texts) const {
  if (texts.size() == 0) return;
  const auto first = static_cast<hsize_t>(first_row);
  const auto count = static_cast<hsize_t>(texts.size());
  Handle dataset = open(name);
  const Handle stored(H5Dget_space(dataset.id()), failure_);
  const Handle memory(H5Screate_simple(1, &count, nullptr), failure_);
  check(H5Sselect_hyperslab(stored.id(), H5S_SELECT_SET, &first, nullptr, &count, nullptr), failure_);
  check(H5Dwrite(dataset.id(), text_type(H5T_VARIABLE).id(), memory.id(), stored.id(), H5P_DEFAULT,
                 static_cast<const void*>(pointers_to(texts).data())),
        failure_);
  dataset.close(failure_);
}

void OutputGroup::reserve(const std::string& name, hid_t type, const std::vector<hsize_t>& shape,
                          bool whole_rows) const {
  Handle dataset = create(name, type, shape);
  const bool empty = std::ranges::count(shape, 0) > 0;
  reserved_.push_back(empty ? 0 : check(static_cast<Index>(H5Dget_offset(dataset.id())), failure_));
  reserved_.push_back(static_cast<Index>(H5Tget_size(type) * (whole_rows && shape.size() > 1 ? shape[1] : 1)));
  dataset.close(failure_);
}

void OutputGroup::reserve_column(const std::string& name, const Column& like, Index rows) const {
  const std::string stored = dataset_name(name);
  const std::vector shape{static_cast<hsize_t>(rows)};
  if (like.is_text()) return reserve(stored, text_type(width_of(like.texts())).id(), shape);
  like.view().visit([&]<class T>(const T* values) {
    reserve(stored, native_type<T>(), shape);
    // The stored value is exact, where `fill` may be a rounded 64-bit integer.
    const T* end = values + like.size();
    const T* fill = std::find_if(values, end, [&](T value) { return static_cast<double>(value) == like.view().fill; });
    if (fill != end) add_attribute(stored, "_FillValue", native_type<T>(), fill);
  });
}

void OutputGroup::set(const std::string& attribute, const std::string& text, const std::string& owner) const {
  add_attribute(owner, attribute, text_type(std::max<std::size_t>(1, text.size())).id(), text.c_str());
}

Handle OutputGroup::create(const std::string& name, hid_t type, const std::vector<hsize_t>& shape) const {
  const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr), failure_);
  const Handle creation = timeless_creation(H5P_DATASET_CREATE, failure_);
  check(H5Pset_alloc_time(creation.id(), H5D_ALLOC_TIME_EARLY), failure_);
  if (H5Tis_variable_str(type) <= 0) check(H5Pset_fill_time(creation.id(), H5D_FILL_TIME_NEVER), failure_);
  return {H5Dcreate2(handle_.id(), name.c_str(), type, space.id(), H5P_DEFAULT, creation.id(), H5P_DEFAULT), failure_};
}

void OutputGroup::add_dataset(const std::string& name, hid_t type, const void* values,
                              const std::vector<hsize_t>& shape) const {
  Handle dataset = create(name, type, shape);
  if (std::ranges::count(shape, 0) == 0) {
    check(H5Dwrite(dataset.id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values), failure_);
  }
  dataset.close(failure_);
}

void OutputGroup::add_attribute(const std::string& owner, const std::string& name, hid_t type, const void* values,
                                hsize_t count) const {
  const Handle object = open(owner);
  const Handle space(count == 1 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &count, nullptr), failure_);
  Handle attribute(H5Acreate2(object.id(), name.c_str(), type, space.id(), H5P_DEFAULT, H5P_DEFAULT), failure_);
  check(H5Awrite(attribute.id(), type, values), failure_);
  attribute.close(failure_);
}

void OutputGroup::make_dimension(const std::string& name) const {
  check(H5DSset_scale(open(name).id(), name.c_str()), failure_);
}

void OutputGroup::add_dimension(const std::string& name, Index length) const {
  // It needs no values, and so no room.
  const auto extent = static_cast<hsize_t>(length);
  const Handle space(H5Screate_simple(1, &extent, nullptr), failure_);
  const Handle creation = timeless_creation(H5P_DATASET_CREATE, failure_);
  Handle dataset(
      H5Dcreate2(handle_.id(), name.c_str(), native_type<float>(), space.id(), H5P_DEFAULT, creation.id(), H5P_DEFAULT),
      failure_);
  const std::string label = fmt::format("This is a netCDF dimension but not a netCDF variable.{:10}", length);
  check(H5DSset_scale(dataset.id(), label.c_str()), failure_);
  dataset.close(failure_);
}

void OutputGroup::attach(const std::string& array, unsigned axis, const std::string& dimension) const {
  check(H5DSattach_scale(open(array).id(), open(dimension).id(), axis), failure_);
}

Handle OutputGroup::text_type(std::size_t width) const {
  Handle type(H5Tcopy(H5T_C_S1), failure_);
  check(H5Tset_size(type.id(), width), failure_);
  check(H5Tset_strpad(type.id(), width == H5T_VARIABLE ? H5T_STR_NULLTERM : H5T_STR_NULLPAD), failure_);
  check(H5Tset_cset(type.id(), H5T_CSET_UTF8), failure_);
  return type;
}

void RowWriter::write(Index array, Span rows, const void* values) const {
  const Index row_bytes = reserved_[2 * array + 1];
  file_.write_through(reserved_[2 * array] + rows.begin * row_bytes, values, rows.size() * row_bytes);
}

void RowWriter::write(Index array, Index first_row, const Column& column) const {
  if (!column.is_text()) return write(array, {first_row, first_row + column.size()}, column.view().data);
  const Index width = reserved_[2 * array + 1];
  if (static_cast<Index>(width_of(column.texts())) > width)
    throw Error("cannot write " + file_.name() + ": a text is longer than was foreseen");
  const Index step = 1 + (Index{1} << 20) / width;
  for (Index done = 0; done < column.size(); done += step) {
    const Index count = std::min(step, column.size() - done);
    std::vector<char> padded(count * width);
    for (Index row = 0; row < count; ++row) {
      const std::int32_t code = static_cast<const std::int32_t*>(column.view().data)[done + row];
      if (code >= 0) std::ranges::copy(column.texts()[code], &padded[row * width]);
    }
    write(array, {first_row + done, first_row + done + count}, padded.data());
  }
}

void write_file(const RootOutput& output, const std::function<void(const OutputGroup&)>& lay_out,
                const std::function<void(const RowWriter&)>& fill) {
  const auto create = [&](const std::string& path, const std::string& name) {
    const QuietErrors quiet;
    const std::string failure = "cannot write " + name;
    const Handle creation = timeless_creation(H5P_FILE_CREATE, failure);
    const Handle access(H5Pcreate(H5P_FILE_ACCESS), failure);
    // The 1.8 format has checksums on its metadata, so a reader notices damage there. Aligned columns can be mapped.
    check(H5Pset_libver_bounds(access.id(), H5F_LIBVER_V18, H5F_LIBVER_V18), failure);
    check(H5Pset_alignment(access.id(), 1, sizeof(double)), failure);
    // No other program knows this draft, and some file systems have no locks.
    check(H5Pset_file_locking(access.id(), false, true), failure);
    std::vector<Index> reserved;
    Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation.id(), access.id()), failure);
    lay_out(OutputGroup(H5Gopen2(file.id(), "/", H5P_DEFAULT), failure, reserved));
    file.close(failure);
    return reserved;
  };
  output.write_shared(create,
                      [&](const Descriptor& file, const std::vector<Index>& reserved) { fill({file, reserved}); });
}

}  // namespace tamarack::internal::hdf5
