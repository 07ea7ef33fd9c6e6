#pragma once

#include "core/index.hpp"

namespace tamarack {

/// How a job is cut to fit the caches and the memory. All policy is here; the numerics only follow it.
struct Plan {
  Index batch_groups = 1;    ///< groups whose systems exist at one time
  Index spare_segments = 0;  ///< Gram matrices for the parts of groups that are split by rows
  double worker_memory = 0;  ///< bytes for the private memory of all workers
};

/// Throws an Error with the size that is needed if the job cannot fit in `memory` bytes.
Plan make_plan(Index groups, int coefficients, int workers, double memory);

/// Throws an Error that names `what` if it needs more than `memory` bytes.
void require_memory(const char* what, double bytes, double memory);

}  // namespace tamarack
