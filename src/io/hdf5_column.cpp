#include "io/hdf5_column.hpp"

#include <algorithm>
#include <map>

#include <sys/mman.h>
#include <sys/stat.h>
#include <tamarack/error.hpp>

#include "io/packing.hpp"

namespace tamarack::hdf5 {
namespace {

Packing packing_of(const Object& dataset, bool is_float) {
  Packing packing;
  for (const char* name : {"_FillValue", "missing_value"}) {
    if (!dataset.has_attribute(name)) continue;
    const Object fills = dataset.attribute(name);
    if (fills.is_text()) throw Error(fills.name() + " must hold numbers");
    std::ranges::copy(fills.numbers<long double>(), std::back_inserter(packing.fills));
  }
  if (is_float && !dataset.has_attribute("_FillValue")) packing.fills.push_back(default_float_fill);
  if (dataset.has_attribute("scale_factor")) packing.scale = dataset.attribute("scale_factor").number<double>();
  if (dataset.has_attribute("add_offset")) packing.offset = dataset.attribute("add_offset").number<double>();
  return packing;
}

Column read_texts(const Object& dataset) {
  TextColumnBuilder texts;
  dataset.for_each_text([&](std::string_view text) { text.empty() ? texts.add_missing() : texts.add(text); });
  return std::move(texts).finish();
}

std::map<std::int64_t, std::string> enum_names(const Object& dataset) {
  const Handle type = dataset.type();
  const Handle base(H5Tget_super(type.id()), dataset.failure());
  std::map<std::int64_t, std::string> names;
  for (int i = 0; i < H5Tget_nmembers(type.id()); ++i) {
    std::int64_t value = 0;
    check(H5Tget_member_value(type.id(), i, &value), dataset.failure());
    check(H5Tconvert(base.id(), H5T_NATIVE_INT64, 1, &value, nullptr, H5P_DEFAULT), dataset.failure());
    const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type.id(), i), H5free_memory);
    if (name) names[value] = name.get();
  }
  return names;
}

/// A value with no name is missing.
Column read_enum(const Object& dataset, std::map<std::int64_t, std::string> names) {
  const std::vector<long double> fills = packing_of(dataset, false).fills;
  std::erase_if(names, [&](const auto& entry) { return std::ranges::count(fills, entry.first) > 0; });
  TextColumnBuilder texts;
  for (const std::int64_t value : dataset.numbers<std::int64_t>()) {
    const auto entry = names.find(value);
    entry == names.end() ? texts.add_missing() : texts.add(entry->second);
  }
  return std::move(texts).finish();
}

std::string describe_class(H5T_class_t kind) {
  if (kind == H5T_COMPOUND) return "a compound type";
  if (kind == H5T_VLEN || kind == H5T_ARRAY) return "an array in each row";
  return "an unsupported type";
}

}  // namespace

Column ColumnReader::read(const Object& dataset) {
  const Handle type = dataset.type();
  const H5T_class_t kind = H5Tget_class(type.id());
  const std::size_t bytes = H5Tget_size(type.id());
  if (kind == H5T_STRING) return read_texts(dataset);
  if (kind == H5T_FLOAT) return bytes <= 4 ? read_numbers<float>(dataset) : read_numbers<double>(dataset);
  if (kind == H5T_INTEGER && bytes <= 8) {
    const bool is_signed = H5Tget_sign(type.id()) != H5T_SGN_NONE;
    if (bytes < 4 || (bytes == 4 && is_signed)) return read_numbers<std::int32_t>(dataset);
    return bytes < 8 || is_signed ? read_numbers<std::int64_t>(dataset) : read_numbers<std::uint64_t>(dataset);
  }
  if (kind == H5T_ENUM && bytes <= 8) {
    auto names = enum_names(dataset);
    const bool is_boolean = names == decltype(names){{0, "FALSE"}, {1, "TRUE"}};
    return is_boolean ? read_numbers<std::int32_t>(dataset) : read_enum(dataset, std::move(names));
  }
  throw Error(dataset.name() + " has " + describe_class(kind) + "; a column holds numbers, booleans or text");
}

template <class T>
Column ColumnReader::read_numbers(const Object& dataset) {
  const Packing packing = packing_of(dataset, std::is_floating_point_v<T>);
  if (const void* values = find_in_place(dataset, native_type<T>())) {
    return unpack({static_cast<const T*>(values), dataset.count(0), mapping_}, packing);
  }
  const Index rows = dataset.count(sizeof(T));
  const auto values = std::make_shared<HostArray<T>>(allocate<HostArray<T>>("column", rows));
  // HDF5 leaves the buffer as it is where a dataset with no fill value was never written.
  if (H5D_space_status_t status{};
      H5Dget_space_status(dataset.id(), &status) < 0 || status != H5D_SPACE_STATUS_ALLOCATED) {
    std::fill_n(values->data(), rows, T{});
  }
  dataset.read(native_type<T>(), values->data());
  return unpack({values->data(), rows, values}, packing);
}

const void* ColumnReader::find_in_place(const Object& dataset, hid_t type) {
  const Handle creation(H5Dget_create_plist(dataset.id()), dataset.failure());
  const std::optional<int> descriptor = file_.descriptor_holding(dataset);
  if (!descriptor || H5Pget_layout(creation.id()) != H5D_CONTIGUOUS || H5Pget_external_count(creation.id()) != 0 ||
      H5Tequal(dataset.type().id(), type) <= 0 || H5Dget_storage_size(dataset.id()) == 0) {
    return nullptr;
  }
  const haddr_t offset = H5Dget_offset(dataset.id());  // from the file's first byte, so past any user block
  const std::size_t bytes_each = H5Tget_size(type);
  if (offset == HADDR_UNDEF || offset % bytes_each != 0) return nullptr;

  if (!mapping_) {
    struct stat status{};
    if (fstat(*descriptor, &status) != 0) return nullptr;
    const auto bytes = static_cast<std::size_t>(status.st_size);
    void* start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, *descriptor, 0);
    if (start == MAP_FAILED) return nullptr;
    mapping_ = std::shared_ptr<void>(start, [bytes](void* mapped) { munmap(mapped, bytes); });
    mapped_bytes_ = bytes;
  }
  if (offset > mapped_bytes_ || static_cast<std::size_t>(dataset.count(0)) > (mapped_bytes_ - offset) / bytes_each) {
    throw Error(dataset.name() + " goes past the end of the file, which is truncated or damaged");
  }
  return static_cast<const char*>(mapping_.get()) + offset;
}

}  // namespace tamarack::hdf5
