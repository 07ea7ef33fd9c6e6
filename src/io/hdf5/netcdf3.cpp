#include "io/hdf5/netcdf3.hpp"

#include <array>
#include <cerrno>
#include <cmath>
#include <filesystem>

#include <dlfcn.h>
#include <hdf5_hl.h>
#include <netcdf_library.h>
#include <sys/mman.h>
#include <tamarack/error.hpp>

#include "core/descriptor.hpp"
#include "core/text.hpp"

namespace tamarack::internal::hdf5 {
namespace {

void* netcdf_symbol(const char* name) {
  static void* const library = dlopen(TAMARACK_NETCDF_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
  void* symbol = library == nullptr ? nullptr : dlsym(library, name);
  if (symbol == nullptr) throw Error("netCDF-3 needs netCDF-C, and " TAMARACK_NETCDF_LIBRARY " cannot be loaded");
  return symbol;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TAMARACK_NETCDF(function) reinterpret_cast<decltype(&function)>(netcdf_symbol(#function))

using NetcdfName = std::array<char, NC_MAX_NAME + 1>;

}  // namespace

// netCDF-C gets the bytes and never the path, which it would fetch if it looked like a URL. From memory it also refuses
// to read past the end, where from a file it gives zeros.
Netcdf3File::Netcdf3File(const std::string& path) : name_(describe_path(path)) {
  const Descriptor file = Descriptor::to_read(path);
  const std::size_t bytes = std::filesystem::file_size(path);
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (start == MAP_FAILED) throw_system_error("read", name_);
  mapping_.reset(start, [bytes](void* own) { munmap(own, bytes); });
  check(TAMARACK_NETCDF(nc_open_mem)("input", NC_NOWRITE, bytes, start, &id_));
}

Netcdf3File::~Netcdf3File() { TAMARACK_NETCDF(nc_close)(id_); }  // NOLINT(bugprone-exception-escape): it is loaded

void Netcdf3File::check(int status) const {
  if (status == NC_NOERR) return;
  throw Error("cannot read " + name_ + ": " +
              (status == EPERM ? "it is truncated or damaged" : TAMARACK_NETCDF(nc_strerror)(status)));
}

void Netcdf3File::copy_variable(int variable, int outline) const {
  NetcdfName name{};
  nc_type type = NC_NAT;
  int rank = 0;
  int attributes = 0;
  check(TAMARACK_NETCDF(nc_inq_var)(id_, variable, name.data(), &type, &rank, nullptr, &attributes));
  std::vector<int> dimensions(rank);
  check(TAMARACK_NETCDF(nc_inq_vardimid)(id_, variable, dimensions.data()));
  int copy = 0;
  check(TAMARACK_NETCDF(nc_def_var)(outline, name.data(), type, rank, dimensions.data(), &copy));
  for (int attribute = 0; attribute < attributes; ++attribute) {
    check(TAMARACK_NETCDF(nc_inq_attname)(id_, variable, attribute, name.data()));
    nc_type own = NC_NAT;
    std::size_t length = 0;
    check(TAMARACK_NETCDF(nc_inq_att)(id_, variable, name.data(), &own, &length));
    // netCDF-4 refuses the fills of another type that old files have, and keeps some names for itself.
    if (std::string_view(name.data()) == "_FillValue" && own != type && length > 0) {
      std::vector<double> fills(length);
      std::string text(length, ' ');
      if (own == NC_CHAR) check(TAMARACK_NETCDF(nc_get_att_text)(id_, variable, name.data(), text.data()));
      if (own != NC_CHAR) check(TAMARACK_NETCDF(nc_get_att_double)(id_, variable, name.data(), fills.data()));
      if (own == NC_CHAR)
        fills[0] = parse_number(trim(text.c_str())).value_or(missing);  // NOLINT(readability-redundant-string-cstr)
      if (type != NC_CHAR && !std::isnan(fills[0]))
        TAMARACK_NETCDF(nc_put_att_double)(outline, copy, name.data(), type, 1, fills.data());
    } else if (const int status = TAMARACK_NETCDF(nc_copy_att)(id_, variable, name.data(), outline, copy);
               status != NC_ENAMEINUSE) {
      check(status);
    }
  }
}

Handle Netcdf3File::outline() const {
  int dimensions = 0;
  int variables = 0;
  int outline = 0;
  check(TAMARACK_NETCDF(nc_inq)(id_, &dimensions, &variables, nullptr, nullptr));
  check(TAMARACK_NETCDF(nc_create_mem)("outline", NC_NETCDF4, 0, &outline));
  try {
    for (int dimension = 0; dimension < dimensions; ++dimension) {
      NetcdfName name{};
      std::size_t length = 0;
      check(TAMARACK_NETCDF(nc_inq_dim)(id_, dimension, name.data(), &length));
      check(TAMARACK_NETCDF(nc_def_dim)(outline, name.data(), length, nullptr));
    }
    for (int variable = 0; variable < variables; ++variable) copy_variable(variable, outline);
  } catch (const Error&) {
    TAMARACK_NETCDF(nc_abort)(outline);
    throw;
  }
  NC_memio image{};
  check(TAMARACK_NETCDF(nc_close_memio)(outline, &image));
  const std::shared_ptr<void> owner(image.memory, std::free);
  return {H5LTopen_file_image(image.memory, image.size, 0), "cannot read " + name_};
}

void Netcdf3File::read(const std::string& variable, const std::vector<Span>& box, void* values) const {
  std::vector<std::size_t> first(box.size());
  std::vector<std::size_t> extents(box.size());
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    first[axis] = box[axis].begin;
    extents[axis] = box[axis].size();
  }
  int number = 0;
  check(TAMARACK_NETCDF(nc_inq_varid)(id_, variable.c_str(), &number));
  check(TAMARACK_NETCDF(nc_get_vara)(id_, number, first.data(), extents.data(), values));
}

}  // namespace tamarack::internal::hdf5
