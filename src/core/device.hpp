// What only a GPU's own runtime knows.
#pragma once

namespace tamarack::internal {

/// The GPUs that this process can see; 0 in a build for CPUs. It may be called before Kokkos starts.
int device_count();

/// The bytes of the GPU in use; infinite in a build for CPUs.
double device_memory();

}  // namespace tamarack::internal
