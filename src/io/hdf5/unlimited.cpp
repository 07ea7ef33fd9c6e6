#include "io/hdf5/unlimited.hpp"

#include <array>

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

hsize_t longest_along(const Object& scale) {
  if (!scale.has_attribute("_Netcdf4Dimid")) return 0;
  const std::string failure = scale.failure();
  hsize_t longest = stored_length(scale.id(), 0, failure);
  if (!scale.has_attribute("REFERENCE_LIST")) return longest;
  const Handle type(H5Tcreate(H5T_COMPOUND, sizeof(Attachment)), failure);
  check(H5Tinsert(type.id(), "dataset", offsetof(Attachment, dataset), H5T_STD_REF_OBJ), failure);
  check(H5Tinsert(type.id(), "dimension", offsetof(Attachment, dimension), H5T_NATIVE_INT), failure);
  const Object list = scale.attribute("REFERENCE_LIST");
  std::vector<Attachment> attachments(list.count(sizeof(Attachment)));
  list.read(type.id(), attachments.data());
  for (const Attachment& own : attachments) {
    const Handle variable(H5Rdereference2(scale.id(), H5P_DEFAULT, H5R_OBJECT, &own.dataset), failure);
    longest = std::max(longest, stored_length(variable.id(), own.dimension, failure));
  }
  return longest;
}

}  // namespace

hsize_t unlimited_length(const Object& dataset, int axis) {
  if (axis == 0 && dataset.text_attribute("CLASS") == "DIMENSION_SCALE") return longest_along(dataset);
  if (!dataset.has_attribute("DIMENSION_LIST")) return 0;
  hid_t scale = H5I_INVALID_HID;
  const H5DS_iterate_t keep_first = [](hid_t /*dataset*/, unsigned /*dimension*/, hid_t found, void* kept) -> herr_t {
    H5Iinc_ref(found);
    *static_cast<hid_t*>(kept) = found;
    return 1;
  };
  check(H5DSiterate_scales(dataset.id(), axis, nullptr, keep_first, &scale), dataset.failure());
  return scale < 0 ? 0 : longest_along(Object(scale, "a dimension of " + dataset.name()));
}

void fill_unwritten(const Object& dataset, hid_t memory_type, void* values, const Handle& memory) {
  const Handle creation(H5Dget_create_plist(dataset.id()), dataset.failure());
  std::vector<char> fill(H5Tget_size(memory_type));
  H5D_fill_value_t kind = H5D_FILL_VALUE_UNDEFINED;
  check(H5Pfill_value_defined(creation.id(), &kind), dataset.failure());
  if (dataset.has_attribute("_FillValue") && dataset.attribute("_FillValue").count(0) == 1) {
    dataset.attribute("_FillValue").read(memory_type, fill.data());
  } else if (kind == H5D_FILL_VALUE_USER_DEFINED) {
    check(H5Pget_fill_value(creation.id(), memory_type, fill.data()), dataset.failure());
  } else {
    throw Error(dataset.name() + " ends before its unlimited dimension does, and has no fill value");
  }
  check(H5Dfill(fill.data(), memory_type, values, memory_type, memory.id()), dataset.failure());
}

}  // namespace tamarack::internal::hdf5
