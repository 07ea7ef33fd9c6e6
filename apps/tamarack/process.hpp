// Settings of the whole process, which the library leaves to its host.
#pragma once

#include "cluster/communicator.hpp"

namespace tamarack {

/// Makes a closed pipe or a size limit a write error, and an interrupt remove the unfinished output.
void handle_signals();

/// Divides cores among the ranks that may run on them, unless OMP_NUM_THREADS is set. Call it before Kokkos starts.
void share_cores(const Communicator& ranks);

}  // namespace tamarack
