// Settings of the whole process, which the library leaves to its host.
#pragma once

#include <string>

#include "launch.hpp"

namespace tamarack::program {

/// Makes a closed pipe or a size limit a write error, and an interrupt remove the unfinished output.
void handle_signals();

/// Divides cores among the ranks that may run on them, unless OMP_NUM_THREADS is set. Call it before Kokkos starts.
/// Returns a hint for the user, if the launcher has pinned the threads to one core.
std::string share_cores(const Launch& launch);

/// Gives a node's ranks its GPUs in turn, unless KOKKOS_DEVICE_ID is set. Call it before Kokkos starts.
void share_devices(const Launch& launch);

}  // namespace tamarack::program
