// REML's complexity, differentiated without a factor. Its slope is minus the penalised edf of a margin, tr(Qⱼ·B·G),
// where G = ΦᵀWΦ. The Qⱼ are diagonal in the eigenbasis of the penalty, so all that it takes is the diagonal of B·G
// there.
//
// For a probe b with the solution x, b∘x estimates that diagonal, with much noise where terms overlap. So each probe
// estimates only what a Nyström approximation of B from the others leaves (Epperly, Tropp and Webber, 2024).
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
  int most_probes = 0;  ///< that are held at one time
};

class DeterminantTraces {
 public:
  DeterminantTraces(const MatrixFreeSystem& system, const Eigenbasis& eigenbasis,
                    const std::vector<PenaltyBlock>& tuned, int probes);

  /// `energies` has xᵀSⱼx for each smoothing parameter.
  void add_probe(const DeviceVector& right, const DeviceVector& solution, const Vector& energies);

  /// Writes the complexity's derivatives, and returns M. The curvatures, which only steer, leave out what joins terms.
  [[nodiscard]] double finish(const Sensitivity& fit);

 private:
  /// Sums over the probes.
  struct TermSums {
    bool is_diagonalised = false;
    // Unless it is:
    double penalised = 0;  ///< edf
    double energy = 0;     ///< xᵀSx
  };

  void add_held_probes();

  const MatrixFreeSystem& system_;
  const Eigenbasis& eigenbasis_;
  const std::vector<PenaltyBlock>& tuned_;
  DeviceVector penalty_;    ///< the diagonal of S
  Matrix<double> ratios_;   ///< that of each Qⱼ, on its term's columns
  Matrix<double> rotated_;  ///< b and x of each probe that is held, in turn
  int held_ = 0;
  int probes_ = 0;
  // Sums over the probes.
  DeviceVector freedom_;  ///< the diagonal of B·G
  DeviceVector squares_;  ///< x∘x
  std::vector<TermSums> terms_;
  Vector energies_;  ///< by parameter
};

}  // namespace tamarack::internal
