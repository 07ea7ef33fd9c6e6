#include "io/hdf5/input.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <memory>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <tamarack/error.hpp>

#include "core/descriptor.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "data/labels.hpp"

namespace tamarack::internal::hdf5 {
namespace {

constexpr std::string_view non_coordinate_prefix = "_nc4_non_coord_";

/// HDF5 passes over ENOSYS alone, but such file systems also give ENOLCK, EOPNOTSUPP and codes of their own.
bool can_be_locked(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC), describe_path(path), "read");
  return flock(file.number(), LOCK_SH | LOCK_NB) == 0 || errno == EWOULDBLOCK;
}

Handle open_file(const std::string& path) {
  const std::string failure = "cannot read " + describe_path(path);
  const Handle access(H5Pcreate(H5P_FILE_ACCESS), failure);
  check(H5Pset_fapl_sec2(access.id()), failure);
  if (!can_be_locked(path)) check(H5Pset_file_locking(access.id(), false, true), failure);
  return {H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.id()), failure};
}

/// HDF5's own message would be about its folder of plugins.
void require_filters(const Object& dataset) {
  const Handle creation(H5Dget_create_plist(dataset.id()), dataset.failure());
  for (int i = 0; i < H5Pget_nfilters(creation.id()); ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation.id(), i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr);
    if (H5Zfilter_avail(filter) <= 0) {
      throw Error(
          fmt::format("{} is compressed with filter {} ({}), which this HDF5 lacks; set HDF5_PLUGIN_PATH, or convert "
                      "the file to gzip with h5repack or nccopy where the filter is",
                      dataset.name(), filter, in_quotes(name.data())));
    }
  }
}

}  // namespace

bool Object::has_attribute(const std::string& name) const {
  return check(H5Aexists(id(), name.c_str()), failure()) > 0;
}

Object Object::attribute(const std::string& name) const {
  return {H5Aopen(id(), name.c_str(), H5P_DEFAULT), "attribute " + in_quotes(name) + " of " + name_};
}

std::vector<std::string> Object::attributes() const {
  std::vector<std::string> names;
  const auto add = [](hid_t /*owner*/, const char* name, const H5A_info_t* /*info*/, void* found) -> herr_t {
    static_cast<std::vector<std::string>*>(found)->emplace_back(name);
    return 0;
  };
  check(H5Aiterate2(id(), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names), failure());
  return names;
}

std::string Object::text_attribute(const std::string& name) const {
  if (!has_attribute(name)) return "";
  const Object stored = attribute(name);
  return stored.is_text() && stored.count(0) == 1 ? stored.text() : "";
}

bool Object::is_non_coordinate(const std::string& name) const {
  return name.find('/') == std::string::npos &&
         H5Lexists(id(), (std::string(non_coordinate_prefix) + name).c_str(), H5P_DEFAULT) > 0;
}

std::string Object::path_of(const std::string& name) const {
  if (is_non_coordinate(name)) return std::string(non_coordinate_prefix) + name;
  if (name.empty() || name.find('/') != std::string::npos || H5Lexists(id(), name.c_str(), H5P_DEFAULT) > 0)
    return name;
  for (std::string outer = path_in_file(id()); outer.size() > 1;) {
    outer.erase(outer.rfind('/'));
    std::string found = fmt::format("{}/{}", outer, name);
    if (H5Lexists(id(), found.c_str(), H5P_DEFAULT) > 0 &&
        H5Aexists_by_name(id(), found.c_str(), "CLASS", H5P_DEFAULT) > 0)
      return found;
  }
  return name;
}

std::string path_in_file(hid_t object) {
  std::array<char, 4096> path{};
  H5Iget_name(object, path.data(), path.size());
  return path.data();
}

bool Object::has_member(const std::string& name) const {
  return !name.empty() && name.find('/') == std::string::npos &&
         H5Lexists(id(), path_of(name).c_str(), H5P_DEFAULT) > 0;
}

std::vector<std::string> Object::members() const {
  std::vector<std::string> names;
  const auto add = [](hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* found) -> herr_t {
    static_cast<std::vector<std::string>*>(found)->emplace_back(name);
    return 0;
  };
  // In its native order HDF5 builds no table of links, whose clean-up is unsafe in a damaged file.
  check(H5Literate(id(), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names), failure());
  for (std::string& name : names) {
    if (name.starts_with(non_coordinate_prefix)) name.erase(0, non_coordinate_prefix.size());
  }
  std::ranges::sort(names);
  drop_repeats(names);
  return names;
}

Object Object::member(const std::string& path) const {
  return {H5Oopen(id(), path_of(path).c_str(), H5P_DEFAULT), in_quotes(path) + " in " + name_};
}

Handle Object::type() const { return {is_attribute() ? H5Aget_type(id()) : H5Dget_type(id()), failure()}; }

Handle Object::space(const Rows& rows) const {
  Handle space(is_attribute() ? H5Aget_space(id()) : H5Dget_space(id()), failure());
  if (rows.ranges.empty()) return space;
  std::array<hsize_t, H5S_MAX_RANK> first{};
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  check(H5Sget_simple_extent_dims(space.id(), extents.data(), nullptr), failure());
  std::ranges::transform(rows.ranges, first.begin(), &Span::begin);
  std::ranges::transform(rows.ranges, extents.begin(), &Span::size);
  check(H5Sselect_hyperslab(space.id(), H5S_SELECT_SET, first.data(), nullptr, extents.data(), nullptr), failure());
  return space;
}

std::vector<Index> Object::shape() const {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = check(H5Sget_simple_extent_dims(space().id(), extents.data(), nullptr), failure());
  return {extents.begin(), extents.begin() + rank};
}

Index Object::count(std::size_t bytes_each, const Rows& rows) const {
  constexpr double surely_fits = 1e7;
  const Index count = check(H5Sget_select_npoints(space(rows).id()), failure());
  const double bytes = static_cast<double>(count) * static_cast<double>(bytes_each);
  if (bytes > surely_fits && bytes > usable_memory()) {
    throw Error(name_ + " needs " + describe_bytes(bytes) + " of memory, and there is " +
                describe_bytes(usable_memory()));
  }
  return count;
}

void Object::read(hid_t memory_type, void* values, const Rows& rows) const {
  if (count(0, rows) == 0) return;
  if (is_attribute()) {
    check(H5Aread(id(), memory_type, values), failure());
  } else {
    require_filters(*this);
    // Memory of the selection's own shape lets HDF5 copy chunks whole, not value by value.
    const std::vector<Index> whole = shape();
    std::vector<hsize_t> extents(whole.begin(), whole.end());
    std::ranges::transform(rows.ranges, extents.begin(), &Span::size);
    const Handle memory(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr), failure());
    check(H5Dread(id(), memory_type, memory.id(), space(rows).id(), H5P_DEFAULT, values), failure());
  }
}

void Object::for_each_text(const std::function<void(std::string_view)>& visit, const Rows& rows) const {
  if (!is_text()) throw Error(name_ + " must hold text");
  const Handle memory_type(H5Tcopy(type().id()), failure());
  if (H5Tis_variable_str(memory_type.id()) > 0) {
    std::vector<char*> texts(count(sizeof(char*), rows));
    const auto release = [](std::vector<char*>* all) { std::ranges::for_each(*all, H5free_memory); };
    const std::unique_ptr<std::vector<char*>, decltype(release)> owner(&texts, release);
    read(memory_type.id(), static_cast<void*>(texts.data()), rows);
    for (const char* text : texts) visit(text == nullptr ? std::string_view() : text);
    return;
  }
  check(H5Tset_strpad(memory_type.id(), H5T_STR_NULLPAD), failure());
  const std::size_t width = H5Tget_size(memory_type.id());
  std::vector<char> padded(count(width, rows) * width);
  read(memory_type.id(), padded.data(), rows);
  for (std::size_t first = 0; first < padded.size(); first += width) {
    const std::string_view text(&padded[first], width);
    visit(text.substr(0, text.find('\0')));
  }
}

std::vector<std::string> Object::texts() const {
  std::vector<std::string> texts;
  texts.reserve(count(sizeof(std::string)));
  for_each_text([&](std::string_view text) { texts.emplace_back(text); });
  return texts;
}

void Object::require_one_value() const {
  if (count(0) != 1) throw Error(name_ + " must hold one value");
}

std::string Object::text() const {
  require_one_value();
  return texts().front();
}

InputFile::InputFile(const std::string& path)
    : file_(open_file(path)), root_(H5Gopen2(file_.id(), "/", H5P_DEFAULT), describe_path(path)) {}

std::optional<int> InputFile::descriptor_holding(const Object& object) const {
  const auto descriptor_of = [&](hid_t file) {
    void* descriptor = nullptr;
    check(H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor), object.failure());
    return *static_cast<int*>(descriptor);
  };
  const int own = descriptor_of(file_.id());
  const Handle holder(H5Iget_file_id(object.id()), object.failure());
  return descriptor_of(holder.id()) == own ? std::optional(own) : std::nullopt;
}

bool is_hdf5(const std::string& path) {
  const QuietErrors quiet;
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) && H5Fis_hdf5(path.c_str()) > 0;
}

}  // namespace tamarack::internal::hdf5
