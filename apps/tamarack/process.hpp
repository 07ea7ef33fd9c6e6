// Settings of the whole process, which the library leaves to its host.
#pragma once

#include <string>
#include <vector>

#include "cluster/communicator.hpp"

namespace tamarack::internal {

/// Makes a closed pipe or a size limit a write error, and an interrupt remove the unfinished output.
void handle_signals();

/// Divides cores among the ranks that may run on them, unless OMP_NUM_THREADS is set. Call it before Kokkos starts.
/// Returns a hint for the user, if the launcher has pinned the threads to one core.
std::string share_cores(const Communicator& ranks);

/// With a GPU for each of a node's ranks in turn.
std::vector<std::string> kokkos_arguments(const Communicator& ranks);

}  // namespace tamarack::internal
