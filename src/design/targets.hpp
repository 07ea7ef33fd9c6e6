// What the terms are fitted to, before any link: the target as the formula transforms it, and the offsets.
#pragma once

#include "families/family.hpp"
#include "families/logarithms.hpp"

namespace tamarack::internal {

/// A value that the transform does not take becomes some finite one, and NaN need not stay.
KOKKOS_INLINE_FUNCTION void transform_targets(const Worker& worker, Transform transform, int rows, double* y) {
  if (transform == Transform::log) worker.lanes(rows, [=](int row) { y[row] = logarithm(y[row]); });
  if (transform == Transform::log1p) worker.lanes(rows, [=](int row) { y[row] = logarithm_1p(y[row]); });
}

/// Each input has `stride` values.
KOKKOS_INLINE_FUNCTION void sum_offsets(const Worker& worker, const Array<int>& offsets, const double* inputs,
                                        Index stride, int rows, double* sums) {
  worker.lanes(rows, [=](int row) { sums[row] = 0; });
  for (std::size_t i = 0; i < offsets.size(); ++i)
    worker.lanes(rows, [=, values = inputs + offsets(i) * stride](int row) { sums[row] += values[row]; });
}

}  // namespace tamarack::internal
