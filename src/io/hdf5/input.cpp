#include "io/hdf5/input.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <memory>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <tamarack/error.hpp>

#include "core/descriptor.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "data/labels.hpp"
#include "io/hdf5/netcdf3.hpp"
#include "io/hdf5/unlimited.hpp"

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
  return {H5Oopen(id(), path_of(path).c_str(), H5P_DEFAULT), in_quotes(path) + " in " + name_, netcdf3_};
}

Handle Object::type() const { return {is_attribute() ? H5Aget_type(id()) : H5Dget_type(id()), failure()}; }

Handle Object::space() const { return {is_attribute() ? H5Aget_space(id()) : H5Dget_space(id()), failure()}; }

const std::vector<Index>& Object::shape() const {
  if (shape_) return *shape_;
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  std::array<hsize_t, H5S_MAX_RANK> limits{};
  const int rank = check(H5Sget_simple_extent_dims(space().id(), extents.data(), limits.data()), failure());
  for (int axis = 0; axis < rank; ++axis) {
    if (limits.at(axis) == H5S_UNLIMITED)
      extents.at(axis) = std::max(extents.at(axis), unlimited_length(id(), axis, failure()));
  }
  return shape_.emplace(extents.begin(), extents.begin() + rank);
}

std::vector<Span> Object::box_of(const Rows& rows) const {
  std::vector<Span> box = rows.ranges;
  for (std::size_t axis = box.size(); axis < shape().size(); ++axis) box.push_back({0, shape()[axis]});
  return box;
}

Index Object::count(std::size_t bytes_each, const Rows& rows) const {
  constexpr double surely_fits = 1e7;
  double product = H5Sget_simple_extent_type(space().id()) == H5S_NULL ? 0 : 1;
  for (const Span& range : box_of(rows)) product *= static_cast<double>(static_cast<hsize_t>(range.size()));
  if (product >= exact_integers) throw Error(name_ + " has more values than any memory holds");
  const auto count = static_cast<Index>(product);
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
    return;
  }
  const std::vector<Span> box = box_of(rows);
  if (netcdf3_ != nullptr) return read_netcdf3(memory_type, values, box);
  require_filters(*this);
  const Handle stored = space();
  std::array<hsize_t, H5S_MAX_RANK> first{};
  std::array<hsize_t, H5S_MAX_RANK> wanted{};
  std::array<hsize_t, H5S_MAX_RANK> written{};
  check(H5Sget_simple_extent_dims(stored.id(), written.data(), nullptr), failure());
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    first.at(axis) = box[axis].begin;
    wanted.at(axis) = box[axis].size();
    written.at(axis) = std::clamp(written.at(axis), first.at(axis), first.at(axis) + wanted.at(axis)) - first.at(axis);
  }
  // Memory of the selection's own shape lets HDF5 copy chunks whole, not value by value.
  const Handle memory(H5Screate_simple(static_cast<int>(box.size()), wanted.data(), nullptr), failure());
  if (written != wanted) {
    if (!is_text()) fill_unwritten(id(), memory_type, values, memory.id(), failure());
    const std::array<hsize_t, H5S_MAX_RANK> corner{};
    check(H5Sselect_hyperslab(memory.id(), H5S_SELECT_SET, corner.data(), nullptr, written.data(), nullptr), failure());
  }
  if (!box.empty())
    check(H5Sselect_hyperslab(stored.id(), H5S_SELECT_SET, first.data(), nullptr, written.data(), nullptr), failure());
  check(H5Dread(id(), memory_type, memory.id(), stored.id(), H5P_DEFAULT, values), failure());
}

void Object::read_netcdf3(hid_t memory_type, void* values, const std::vector<Span>& box) const {
  std::string variable = path_in_file(id()).substr(1);
  if (variable.starts_with(non_coordinate_prefix)) variable.erase(0, non_coordinate_prefix.size());
  const Handle stored = type();
  if (is_text() || H5Tequal(stored.id(), memory_type) > 0) return netcdf3_->read(variable, box, values);
  const std::size_t widest = std::max(H5Tget_size(stored.id()), H5Tget_size(memory_type));
  const Index values_read = count(widest, Rows(box));
  std::vector<char> buffer(values_read * widest);
  netcdf3_->read(variable, box, buffer.data());
  check(H5Tconvert(stored.id(), memory_type, values_read, buffer.data(), nullptr, H5P_DEFAULT), failure());
  std::copy_n(buffer.data(), values_read * H5Tget_size(memory_type), static_cast<char*>(values));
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
    : netcdf3_(is_netcdf3(path) ? std::make_shared<const Netcdf3File>(path) : nullptr),
      file_(netcdf3_ ? netcdf3_->outline() : open_file(path)),
      root_(H5Gopen2(file_.id(), "/", H5P_DEFAULT), describe_path(path), netcdf3_.get()) {}

std::optional<int> InputFile::descriptor_holding(const Object& object) const {
  if (netcdf3_) return std::nullopt;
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

bool is_netcdf3(const std::string& path) {
  std::error_code absent;
  std::array<char, 4> start{};
  if (std::filesystem::is_regular_file(path, absent)) std::ifstream(path).read(start.data(), start.size());
  return std::string_view(start.data(), 3) == "CDF" && (start[3] == 1 || start[3] == 2 || start[3] == 5);
}

}  // namespace tamarack::internal::hdf5
