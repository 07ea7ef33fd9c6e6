#pragma once

#include <vector>

#include "data/column.hpp"

namespace tamarack::internal {

/// How stored numbers stand for real ones, as the CF conventions have it.
struct Packing {
  std::vector<long double> fills;  ///< stored values that mean "missing"; this type holds 64-bit integers exactly
  double scale = 1;
  double offset = 0;
  double wrap = 0;           ///< what a negative value gains, where signed integers stand for unsigned ones
  double least = -infinity;  ///< of the valid values, before they are scaled
  double most = infinity;
};

/// What netCDF leaves in floats that were never written, in either precision.
inline constexpr double default_float_fill = 9.969209968386869e36;

/// The column that `stored`, which has no fill, stands for. It shares the values wherever one fill is enough.
Column unpack(const Column& stored, const Packing& packing);

}  // namespace tamarack::internal
