#pragma once

#include "core/milestones.hpp"
#include "solve/preconditioner.hpp"

namespace tamarack::internal {

struct Iterated {
  DeviceVector solution;
  bool converged = false;
  Index iterations = 0;
  double residual = 0;  ///< ‖b - Ax‖ / ‖b‖
};

/// Solves A·x = right, until the estimated error of every prediction is within `tolerance` times the RMS of a target
/// whose weighted sum of squares is `target_squares`. With `milestones`, it goes on from the group's last.
Iterated conjugate_gradients(const GroupSystem& system, const Preconditioner& preconditioner, const DeviceVector& right,
                             double target_squares, double tolerance, Index most_iterations,
                             Milestones* milestones = nullptr, Index group = 0);

}  // namespace tamarack::internal
