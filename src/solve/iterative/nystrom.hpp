#pragma once

#include "solve/iterative/matrix_free_system.hpp"

namespace tamarack::internal {

/// An approximate inverse of the joint block of terms with no band structure, such as trees and dense features.
///
/// Centred, and scaled by the penalty's diagonal, their block is near H + I, where few eigenvalues of H are large. A
/// random sketch finds those (the randomised Nyström method). It grows until the rest are small enough, or to
/// `most_rank`. Where rows far outnumber that rank, a sample of them gives nearly the same H.
class Nystrom {
 public:
  static constexpr int panel = 32;  ///< columns of the sketch per pass over the rows

  Nystrom(const MatrixFreeSystem& system, std::vector<int> terms, int most_rank);

  /// Adds its part of M⁻¹·residual to `result`.
  void add_solution(const DeviceVector& residual, const DeviceVector& result) const;

  /// The leading directions as coefficients, in the columns from `first` on.
  [[nodiscard]] std::vector<TermColumns> leading_directions(int first, int most) const;

 private:
  /// The eigenvectors are the rows of turn·root. Only those of the last sketch are formed.
  struct Factors {
    Vector turn;
    HostArray<double> root;
  };

  void start_sketch(Index every);
  void extend_sketch(int count);
  Factors decompose();
  void move_to_device(const Factors& factors);

  /// Rows of length `size()`, times the scale, as the columns of each term's part.
  [[nodiscard]] std::vector<TermColumns> as_parts(const double* rows, int first, int count) const;
  [[nodiscard]] int size() const { return static_cast<int>(scale_.size()); }

  const MatrixFreeSystem& system_;
  std::vector<int> terms_;
  std::vector<Index> columns_;
  Vector scale_;
  Vector means_;     ///< of the scaled columns
  Index every_ = 0;  ///< rows for each one in the sample
  double sample_weight_ = 0;
  int rank_ = 0;
  Vector tests_;   ///< Ωᵀ, while the sketch grows
  Vector sketch_;  ///< (HΩ)ᵀ
  Vector values_;
  double tail_ = 0;  ///< the size of the eigenvalues that were not found

  struct OnDevice {
    Array<Index> columns;
    DeviceVector scale;
    DeviceVector means;
    DeviceVector vectors;
    DeviceVector gains;  ///< of each vector, over that of the rest
    DeviceVector spare;
  } device_;
};

}  // namespace tamarack::internal
