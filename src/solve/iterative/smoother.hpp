#pragma once

#include "solve/iterative/stencil.hpp"

namespace tamarack::internal {

/// A Stencil on the device, with an estimate x of its system's solution that Gauss–Seidel sweeps improve.
class Smoother {
 public:
  /// `floor` keeps a zero diagonal from dividing.
  Smoother(Workers& workers, const Stencil& stencil, double floor);

  [[nodiscard]] Index nodes() const { return grid_.nodes(); }
  [[nodiscard]] double* estimate() const { return padded_.data() + margin_; }

  /// Going backward undoes the order of going forward exactly, which keeps a cycle symmetric.
  void sweep(Workers& workers, const double* right, bool backward) const;

  /// result = right - A·x
  void find_residual(Workers& workers, const double* right, double* result) const;

 private:
  Grid grid_;
  Matrix<double> values_;
  Array<Index> offsets_;
  double floor_;
  Index margin_;
  DeviceVector padded_;  ///< with zeros on both sides, for the neighbours outside the grid

  // For teams: the nodes by colour. No two of one colour are neighbours.
  Array<Index> coloured_;
  std::vector<Span> colours_;
};

}  // namespace tamarack::internal
