// A `shape=` is a set of inequalities C·θ ≥ 0, which make a solve a quadratic program. It starts from the solution x₀
// that has none, and its factor A = LLᵀ. With x = x₀ + L⁻ᵀw, the objective grows by |w|², so the answer is the shortest
// w that meets the inequalities. Those that it meets exactly then count as equations, in the edf and the covariance.
#pragma once

#include "solve/dense/dense_system.hpp"

namespace tamarack::internal {

/// One inequality: the difference of a margin's coefficients that starts at a column of Φ.
struct Inequality {
  int margin;
  int column;
};

/// The `shape=` of a basis's splines, for the batches of a dense solver. With none, it does nothing.
class Shapes {
 public:
  /// `state` is what the terms learnt from each group. `narrow_covariances` needs `keeps_directions`.
  Shapes(const ExecutionSpace& space, const Basis& basis, Matrix<double> state, Index most_members,
         bool keeps_directions);

  /// Moves each solved member to the best solution that has the shapes, with its edf and residual sum of squares.
  void hold(Workers& workers, const DenseBatch& systems) const;

  /// After that, takes out of the covariances what the active inequalities fix. See PenalisedSolver::write_covariances.
  void narrow_covariances(Workers& workers, const DenseBatch& systems, const Array<double>& spreads,
                          const Matrix<double>& covariances) const;

 private:
  Array<Inequality> inequalities_;
  Matrix<double> state_;
  Matrix<double> starts_;  ///< x₀, by member
  Matrix<double> fixed_;   ///< by member: the directions that its active inequalities fix, as coefficients
  Array<int> fixed_counts_;
};

}  // namespace tamarack::internal
