// REML's complexity, differentiated without a factor. Its slope is minus the penalised edf of a margin, tr(B·ΦᵀWΦ·Qⱼ),
// which is the mean of bᵀQⱼx over probes b with solutions x. The Qⱼ are diagonal in the eigenbasis of the penalty.
#pragma once

#include "solve/dense/spectra.hpp"
#include "solve/iterative/matrix_free_system.hpp"
#include "solve/sensitivity.hpp"

namespace tamarack::internal {

/// One group's penalties, diagonalised where they have at most `largest` columns.
struct Eigenbasis {
  Layout layout;
  Spectra spectra;
  int largest = 0;
};

class DeterminantTraces {
 public:
  DeterminantTraces(const MatrixFreeSystem& system, const Eigenbasis& eigenbasis,
                    const std::vector<PenaltyBlock>& tuned);

  /// `energies` has xᵀSⱼx for each smoothing parameter.
  void add_probe(const DeviceVector& right, const DeviceVector& solution, const Vector& energies);

  /// Writes the complexity's derivatives, and returns M. The curvatures, which only steer, leave out what joins terms.
  [[nodiscard]] double finish(const Sensitivity& fit) const;

 private:
  /// Sums over the probes.
  struct TermSums {
    bool is_diagonalised = false;
    double penalised = 0;  ///< edf
    double energy = 0;     ///< xᵀSx, unless it is diagonalised
  };

  void add_diagonalised(int term);

  const MatrixFreeSystem& system_;
  const Eigenbasis& eigenbasis_;
  const std::vector<PenaltyBlock>& tuned_;
  DeviceVector penalty_;    ///< the diagonal of S
  Matrix<double> ratios_;   ///< that of each Qⱼ, on its term's columns
  Matrix<double> rotated_;  ///< b and x
  int probes_ = 0;
  double edf_ = 0;
  std::vector<TermSums> terms_;
  Vector freedoms_;  ///< by parameter, as are the energies and, in pairs, the curvatures
  Vector energies_;
  Vector curvatures_;
};

}  // namespace tamarack::internal
