#include "io/hdf5/unlimited.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <hdf5_hl.h>
#include <tamarack/error.hpp>

namespace tamarack::internal::hdf5 {
namespace {

hsize_t stored_length(hid_t dataset, int axis, const std::string& failure) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank =
      check(H5Sget_simple_extent_dims(Handle(H5Dget_space(dataset), failure).id(), extents.data(), nullptr), failure);
  return axis >= 0 && axis < rank ? extents.at(axis) : 0;
}

/// An entry in a dimension scale's list of the datasets that it is attached to.
struct Attachment {
  hobj_ref_t dataset;
  int dimension;
};

hsize_t longest_along(hid_t scale, const std::string& failure) {
  if (H5Aexists(scale, "_Netcdf4Dimid") <= 0) return 0;
  hsize_t longest = stored_length(scale, 0, failure);
  if (H5Aexists(scale, "REFERENCE_LIST") <= 0) return longest;
  const Handle type(H5Tcreate(H5T_COMPOUND, sizeof(Attachment)), failure);
  check(H5Tinsert(type.id(), "dataset", offsetof(Attachment, dataset), H5T_STD_REF_OBJ), failure);
  check(H5Tinsert(type.id(), "dimension", offsetof(Attachment, dimension), H5T_NATIVE_INT), failure);
  const Handle list(H5Aopen(scale, "REFERENCE_LIST", H5P_DEFAULT), failure);
  const Handle space(H5Aget_space(list.id()), failure);
  std::vector<Attachment> attachments(check(H5Sget_simple_extent_npoints(space.id()), failure));
  if (!attachments.empty()) check(H5Aread(list.id(), type.id(), attachments.data()), failure);
  for (const Attachment& own : attachments) {
    const Handle variable(H5Rdereference2(scale, H5P_DEFAULT, H5R_OBJECT, &own.dataset), failure);
    longest = std::max(longest, stored_length(variable.id(), own.dimension, failure));
  }
  return longest;
}

}  // namespace

hsize_t unlimited_length(hid_t dataset, int axis, const std::string& failure) {
  if (H5Aexists(dataset, "DIMENSION_LIST") <= 0)
    return axis == 0 && H5Aexists(dataset, "CLASS") > 0 ? longest_along(dataset, failure) : 0;
  hid_t scale = H5I_INVALID_HID;
  const H5DS_iterate_t keep_first = [](hid_t /*dataset*/, unsigned /*dimension*/, hid_t found, void* kept) -> herr_t {
    H5Iinc_ref(found);
    *static_cast<hid_t*>(kept) = found;
    return 1;
  };
  check(H5DSiterate_scales(dataset, axis, nullptr, keep_first, &scale), failure);
  return scale < 0 ? 0 : longest_along(Handle(scale, failure).id(), failure);
}

void fill_unwritten(hid_t dataset, hid_t memory_type, void* values, hid_t memory, const std::string& failure) {
  const Handle creation(H5Dget_create_plist(dataset), failure);
  std::vector<char> fill(H5Tget_size(memory_type));
  H5D_fill_value_t kind = H5D_FILL_VALUE_UNDEFINED;
  check(H5Pfill_value_defined(creation.id(), &kind), failure);
  if (kind == H5D_FILL_VALUE_USER_DEFINED) {
    check(H5Pget_fill_value(creation.id(), memory_type, fill.data()), failure);
  } else {
    // It was written with netCDF's filling turned off.
    const std::string cause = failure + ", which ends before its unlimited dimension and has no fill value";
    const Handle stated(H5Aopen(dataset, "_FillValue", H5P_DEFAULT), cause);
    if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(stated.id()), cause).id()) != 1) throw Error(cause);
    check(H5Aread(stated.id(), memory_type, fill.data()), cause);
  }
  check(H5Dfill(fill.data(), memory_type, values, memory_type, memory), failure);
}

}  // namespace tamarack::internal::hdf5
