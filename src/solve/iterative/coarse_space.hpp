#pragma once

#include "solve/iterative/matrix_free_system.hpp"

namespace tamarack::internal {

/// The system restricted to a few directions Z of all terms together, the intercept first, and solved exactly there.
/// It takes care of what a block per term cannot see: the functions that terms share, and stiff penalties' null spaces.
class CoarseSpace {
 public:
  CoarseSpace(const MatrixFreeSystem& system, std::vector<TermColumns> parts);

  /// result += Z(ZᵀAZ)⁺Zᵀ·residual
  void add_solution(const DeviceVector& residual, const DeviceVector& result) const {
    add_through(inverse_root_, inverse_root_, residual, result);
  }

  /// Takes out the directions that neither data nor penalty fix, leaving the least norm as the direct solver measures
  /// it.
  void remove_null_directions(const DeviceVector& v) const { add_through(null_vectors_, null_measures_, v, v); }

 private:
  /// One term's rows of Z, in its columns from `first` on.
  struct Part {
    const TermSystem& term;
    int first;
    int count;
    DeviceVector values;

    [[nodiscard]] MatrixView matrix() const {
      return {values.data(), static_cast<int>(term.columns.size()), count, count};
    }
  };

  /// Adds the penalty to ZᵀGZ, and returns the columns, the intercept aside, that have none.
  std::vector<int> add_penalties(Vector& matrix) const;
  void find_null_directions(const Vector& matrix, const std::vector<int>& loose, const Vector& norm_weights);

  /// result += Z·leftᵀ·right·Zᵀ·v, where both matrices have a column for each of Z's.
  void add_through(const DeviceVector& left, const DeviceVector& right, const DeviceVector& v,
                   const DeviceVector& result) const;

  Workers& workers_;
  const MatrixFreeSystem& system_;
  std::vector<Part> parts_;
  int size_ = 1;
  DeviceVector inverse_root_;   ///< rows R with RᵀR = (ZᵀAZ)⁺
  DeviceVector null_vectors_;   ///< rows in coarse coordinates, orthonormal under the direct solver's norm
  DeviceVector null_measures_;  ///< rows that tell how much of each to add
  DeviceVector spare_;
};

}  // namespace tamarack::internal
