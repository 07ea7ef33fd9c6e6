#include "io/hdf5/column.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <sys/mman.h>
#include <sys/stat.h>
#include <tamarack/error.hpp>
#include <unistd.h>

#include "core/text.hpp"
#include "io/packing.hpp"
#include "time/time.hpp"

namespace tamarack::internal::hdf5 {
namespace {

/// netCDF makes its default the dataset's own fill, which tells it from a plain HDF5 file's integers. Bytes have none.
std::optional<long double> default_integer_fill(const Object& dataset) {
  const Handle type = dataset.type();
  const int bits = 8 * static_cast<int>(H5Tget_size(type.id()));
  const long double distance = bits == 64 ? 2 : 1;
  const long double usual = H5Tget_sign(type.id()) == H5T_SGN_NONE ? std::ldexp(1.0L, bits) - distance
                                                                   : distance - std::ldexp(1.0L, bits - 1);
  const Handle creation(H5Dget_create_plist(dataset.id()), dataset.failure());
  long double fill = 0;
  return bits > 8 && H5Pget_fill_value(creation.id(), H5T_NATIVE_LDOUBLE, &fill) >= 0 && fill == usual
             ? std::optional(fill)
             : std::nullopt;
}

void read_valid_range(const Object& dataset, bool is_float, Packing& packing) {
  for (const std::string name : {"valid_range", "valid_min", "valid_max"}) {
    if (!dataset.has_attribute(name) || dataset.attribute(name).is_text()) continue;
    const Object attribute = dataset.attribute(name);
    std::vector<double> ends = attribute.numbers<double>();
    // CF wants the packed type, but packed integers often come with a range of unpacked floats.
    const bool unpacked = !is_float && H5Tget_class(attribute.type().id()) == H5T_FLOAT;
    if (ends.empty() || (unpacked && !(packing.scale > 0))) continue;
    const bool narrow = is_float && H5Tget_size(dataset.type().id()) <= sizeof(float);
    for (double& end : ends) {
      end = unpacked ? std::round((end - packing.offset) / packing.scale) : end + (end < 0 ? packing.wrap : 0);
      if (narrow && std::fabs(end) < 1e38) end = static_cast<float>(end);
    }
    if (name != "valid_max") packing.least = ends.front();
    if (name != "valid_min") packing.most = ends.back();
  }
}

/// Such as "-999", "-9999.f" or "-99, -88". No number is stored as a word such as "NA".
void add_written_fills(std::string text, Packing& packing) {
  std::ranges::replace(text, ',', ' ');
  for (std::string word : split(text, ' ')) {
    if (!parse_number(word)) word.erase(word.find_last_not_of("fFdsbL") + 1);
    if (const std::optional<double> number = parse_number(word)) packing.fills.push_back(*number);
  }
}

Packing packing_of(const Object& dataset, bool is_float) {
  Packing packing;
  for (const char* name : {"_FillValue", "missing_value"}) {
    if (!dataset.has_attribute(name)) continue;
    const Object fills = dataset.attribute(name);
    if (fills.is_text()) {
      std::ranges::for_each(fills.texts(), [&](const std::string& text) { add_written_fills(text, packing); });
    } else {
      std::ranges::copy(fills.numbers<long double>(), std::back_inserter(packing.fills));
    }
  }
  if (is_float && !dataset.has_attribute("_FillValue")) packing.fills.push_back(default_float_fill);
  if (dataset.has_attribute("scale_factor")) packing.scale = dataset.attribute("scale_factor").number<double>();
  if (dataset.has_attribute("add_offset")) packing.offset = dataset.attribute("add_offset").number<double>();
  if (H5Tget_class(dataset.type().id()) == H5T_INTEGER) {
    if (const auto fill = dataset.has_attribute("_FillValue") ? std::nullopt : default_integer_fill(dataset))
      packing.fills.push_back(*fill);
    // xarray writes NaT with no _FillValue, in times and in lengths of time.
    if (dataset.has_attribute("units")) packing.fills.push_back(not_a_time);
    if (lower_case(dataset.text_attribute("_Unsigned")) == "true")
      packing.wrap = std::ldexp(1.0, 8 * static_cast<int>(H5Tget_size(dataset.type().id())));
  }
  read_valid_range(dataset, is_float, packing);
  return packing;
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
Column read_enum(const Object& dataset, const Object::Rows& rows, std::map<std::int64_t, std::string> names) {
  const std::vector<long double> fills = packing_of(dataset, false).fills;
  std::erase_if(names, [&](const auto& entry) { return std::ranges::count(fills, entry.first) > 0; });
  TextColumnBuilder texts;
  for (const std::int64_t value : dataset.numbers<std::int64_t>(rows)) {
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

/// Where a box lies among all the values; empty unless it is in one piece.
Span adjacent_values(const Object& dataset, const Object::Rows& rows) {
  const std::vector<Index>& shape = dataset.shape();
  Span values{0, 1};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Span range = axis < rows.ranges.size() ? rows.ranges[axis] : Span{0, shape[axis]};
    if (values.size() > 1 && range.size() < shape[axis]) return {};
    values = {values.begin * shape[axis] + range.begin, (values.end - 1) * shape[axis] + range.end};
  }
  return values.size() > 0 ? values : Span{};
}

/// The rows' values in a mapping of their own, or null unless they lie in the file as an array of `type`.
std::shared_ptr<const void> map_in_place(const InputFile& file, const Object& dataset, hid_t type, Span rows) {
  const Handle creation(H5Dget_create_plist(dataset.id()), dataset.failure());
  const std::optional<int> descriptor = file.descriptor_holding(dataset);
  if (!descriptor || H5Pget_layout(creation.id()) != H5D_CONTIGUOUS || H5Pget_external_count(creation.id()) != 0 ||
      H5Tequal(dataset.type().id(), type) <= 0 || H5Dget_storage_size(dataset.id()) == 0 || rows.size() == 0) {
    return nullptr;
  }
  const haddr_t offset = H5Dget_offset(dataset.id());  // from the file's first byte, so past any user block
  const std::size_t bytes_each = H5Tget_size(type);
  struct stat status{};
  if (offset == HADDR_UNDEF || offset % bytes_each != 0 || fstat(*descriptor, &status) != 0) return nullptr;
  const auto file_bytes = static_cast<std::size_t>(status.st_size);
  if (offset > file_bytes || static_cast<std::size_t>(rows.end) > (file_bytes - offset) / bytes_each) {
    throw Error(dataset.name() + " goes past the end of the file, which is truncated or damaged");
  }
  const std::size_t first = offset + rows.begin * bytes_each;
  const std::size_t lead = first % sysconf(_SC_PAGESIZE);
  const std::size_t bytes = lead + rows.size() * bytes_each;
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, *descriptor, static_cast<off_t>(first - lead));
  if (start == MAP_FAILED) return nullptr;
  return {static_cast<char*>(start) + lead, [=](void* /*values*/) { munmap(start, bytes); }};
}

template <class T>
Column read_numbers(const InputFile& file, const Object& dataset, const Object::Rows& rows) {
  const Packing packing = packing_of(dataset, std::is_floating_point_v<T>);
  const Index count = dataset.count(0, rows);
  if (const auto mapped = map_in_place(file, dataset, native_type<T>(), adjacent_values(dataset, rows))) {
    return unpack({static_cast<const T*>(mapped.get()), count, mapped}, packing);
  }
  const auto values = std::make_shared<HostArray<T>>(allocate<HostArray<T>>("column", dataset.count(sizeof(T), rows)));
  // HDF5 leaves the buffer as it is where a dataset with no fill value was never written.
  if (H5D_space_status_t status{};
      H5Dget_space_status(dataset.id(), &status) < 0 || status != H5D_SPACE_STATUS_ALLOCATED) {
    std::fill_n(values->data(), count, T{});
  }
  dataset.read(native_type<T>(), values->data(), rows);
  return unpack({values->data(), count, values}, packing);
}

}  // namespace

Column read_texts(const Object& dataset, const Object::Rows& rows) {
  TextColumnBuilder texts;
  const Index parts = dataset.is_spelt_out() ? dataset.shape().back() : 1;
  const bool has_fill = dataset.has_attribute("_FillValue") && dataset.attribute("_FillValue").is_text();
  const std::string fill = dataset.text_attribute("_FillValue");
  const std::string code = dataset.text_attribute("missing_value");
  std::string joined;
  Index seen = 0;
  dataset.for_each_text(
      [&](std::string_view text) {
        if (parts > 1) {
          joined += text;
          if (++seen % parts != 0) return;
          text = trim(joined);
        }
        const bool is_null = parts == 1 && text.data() == nullptr;
        is_null || (has_fill && text == fill) || (!code.empty() && text == code) ? texts.add_missing()
                                                                                 : texts.add(text);
        joined.clear();
      },
      rows);
  return std::move(texts).finish();
}

Column read_column(const InputFile& file, const Object& dataset, const Object::Rows& rows) {
  const Handle type = dataset.type();
  const H5T_class_t kind = H5Tget_class(type.id());
  const std::size_t bytes = H5Tget_size(type.id());
  if (kind == H5T_STRING) return read_texts(dataset, rows);
  if (kind == H5T_FLOAT)
    return bytes <= 4 ? read_numbers<float>(file, dataset, rows) : read_numbers<double>(file, dataset, rows);
  if (kind == H5T_INTEGER && bytes <= 8) {
    const bool is_signed = H5Tget_sign(type.id()) != H5T_SGN_NONE;
    if (bytes < 4 || (bytes == 4 && is_signed)) return read_numbers<std::int32_t>(file, dataset, rows);
    return bytes < 8 || is_signed ? read_numbers<std::int64_t>(file, dataset, rows)
                                  : read_numbers<std::uint64_t>(file, dataset, rows);
  }
  if (kind == H5T_ENUM && bytes <= 8) {
    auto names = enum_names(dataset);
    const bool is_boolean = names == decltype(names){{0, "FALSE"}, {1, "TRUE"}};
    return is_boolean ? read_numbers<std::int32_t>(file, dataset, rows) : read_enum(dataset, rows, std::move(names));
  }
  throw Error(dataset.name() + " has " + describe_class(kind) + "; a column holds numbers, booleans or text");
}

}  // namespace tamarack::internal::hdf5
