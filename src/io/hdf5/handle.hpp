// Ownership and errors for HDF5's C API.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include <hdf5.h>

#include "core/index.hpp"

namespace tamarack::internal::hdf5 {

/// Throws `failure`, such as "cannot read 'a.h5'", with the root cause from HDF5's error stack.
[[noreturn]] void throw_last_error(const std::string& failure);

/// Passes on what an HDF5 call returned, unless that is negative.
template <class Result>
Result check(Result result, const std::string& failure) {
  if (result < 0) throw_last_error(failure);
  return result;
}

/// Owns an identifier of any kind.
class Handle {
 public:
  Handle(hid_t id, const std::string& failure) : id_(check(id, failure)) {}
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  Handle& operator=(Handle&&) = delete;

  [[nodiscard]] hid_t id() const { return id_; }

  /// Closing writes what HDF5 has held back, so a writer must hear of its failure.
  void close(const std::string& failure) { check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)), failure); }

 private:
  hid_t id_;
};

/// While one lives, HDF5 does not print its error stack.
class QuietErrors {
 public:
  QuietErrors() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &context_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  ~QuietErrors() { H5Eset_auto2(H5E_DEFAULT, printer_, context_); }
  TAMARACK_PINNED(QuietErrors);

 private:
  H5E_auto2_t printer_ = nullptr;
  void* context_ = nullptr;
};

/// An enum is stored as its number.
template <class T>
hid_t native_type() {
  if constexpr (std::is_enum_v<T>)
    return native_type<std::underlying_type_t<T>>();
  else if constexpr (std::is_same_v<T, long double>)
    return H5T_NATIVE_LDOUBLE;
  else if constexpr (std::is_same_v<T, double>)
    return H5T_NATIVE_DOUBLE;
  else if constexpr (std::is_same_v<T, float>)
    return H5T_NATIVE_FLOAT;
  else if constexpr (std::is_same_v<T, std::int64_t>)
    return H5T_NATIVE_INT64;
  else if constexpr (std::is_same_v<T, std::uint64_t>)
    return H5T_NATIVE_UINT64;
  else if constexpr (std::is_same_v<T, std::int32_t>)
    return H5T_NATIVE_INT32;
  else {
    static_assert(std::is_same_v<T, std::int8_t>, "no HDF5 type is listed for this type");
    return H5T_NATIVE_INT8;
  }
}

}  // namespace tamarack::internal::hdf5
