#pragma once

#include <nanobind/ndarray.h>

#include "api/python/core/arrow.hpp"

namespace tamarack::internal::python {

/// A `Column` of tamarack/_columns.py. It is taken with the GIL, and read without.
class GivenColumn {
 public:
  GivenColumn(nb::handle column, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Clock& clock() const { return clock_; }

  /// With its times as they were counted.
  [[nodiscard]] Column read() const;

 private:
  /// From the buffer protocol or DLPack.
  using Buffer = nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig>;

  [[nodiscard]] Column in_place(const Buffer& buffer, bool has_gaps) const;

  std::string name_;
  Clock clock_;
  bool has_gaps_;
  Buffer codes_;

  // One of these has the values.
  Buffer numbers_;
  Column texts_;
  std::optional<ArrowStream> arrow_;
  std::vector<std::shared_ptr<const ArrowArray>> chunks_;
};

}  // namespace tamarack::internal::python
