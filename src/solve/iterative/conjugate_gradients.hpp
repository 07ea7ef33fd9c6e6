#pragma once

#include "core/resume_store.hpp"
#include "solve/iterative/preconditioner.hpp"

namespace tamarack::internal {

struct Iterated {
  DeviceVector solution;
  bool converged = false;
  Index iterations = 0;
  double residual = 0;  ///< ‖b - Ax‖ / ‖b‖
};

/// Solves A·x = right, until the estimated error of every prediction is within `tolerance` times the RMS of a target
/// whose weighted sum of squares is `target_squares`. With a store, it resumes where an earlier run stopped.
Iterated conjugate_gradients(const MatrixFreeSystem& system, const Preconditioner& preconditioner,
                             const DeviceVector& right, double target_squares, double tolerance, Index most_iterations,
                             ResumeStore* resume_store = nullptr, Index group = 0);

}  // namespace tamarack::internal
