#pragma once

#include "solve/group_system.hpp"

namespace tamarack::internal {

/// The system restricted to a few directions Z of all terms together, the intercept first, and solved exactly there.
/// It takes care of what a block per term cannot see: the functions that terms share, and stiff penalties' null spaces.
class CoarseSpace {
 public:
  CoarseSpace(const GroupSystem& system, std::vector<TermColumns> parts);

  /// result += Z(ZᵀAZ)⁺Zᵀ·residual
  void add_solution(const Vector& residual, Vector& result) const;

  /// Takes out the directions that neither data nor penalty fix, leaving the least norm as the direct solver measures
  /// it.
  void remove_null_directions(Vector& v) const;

 private:
  /// Adds the penalty to ZᵀGZ, and returns the columns, the intercept aside, that have none.
  std::vector<int> add_penalties(Vector& matrix) const;
  void find_null_directions(const Vector& matrix, const std::vector<int>& loose);

  [[nodiscard]] Vector restrict_to(const Vector& v) const;
  void add_expanded(const Vector& coarse, Vector& v) const;

  const GroupSystem& system_;
  std::vector<TermColumns> parts_;
  int size_ = 1;
  Vector inverse_root_;               ///< rows R with RᵀR = (ZᵀAZ)⁺
  std::vector<Vector> null_vectors_;  ///< in coarse coordinates, and orthonormal under `norm_weights_`
  Vector norm_weights_;
};

}  // namespace tamarack::internal
