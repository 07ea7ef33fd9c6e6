#pragma once

#include "design/survey.hpp"

namespace tamarack::internal {

/// Gram matrices that serve several fits. `batch` has a row for each of the listed groups.
struct KeptGrams {
  void store(Workers& workers, const std::vector<Index>& groups, const Matrix<double>& batch);
  void fetch(Workers& workers, const std::vector<Index>& groups, const Matrix<double>& batch) const;

  /// Adds the matrices of more rows. Those have y in the units of `after`, to which the kept ones move from `before`.
  void grow(Workers& workers, const std::vector<Index>& groups, const Matrix<double>& batch, int coefficients,
            const Array<GroupTotals>& before, const Array<GroupTotals>& after) const;

  Matrix<double> grams;   ///< by group
  std::vector<bool> has;  ///< the same
};

}  // namespace tamarack::internal
