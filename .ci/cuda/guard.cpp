// Must not compile for CUDA, although nvcc by default only warns.
#include <Kokkos_Core.hpp>

inline int host_only(int i) { return i; }

void call_host_code_in_kernel(const Kokkos::View<int*>& out) {
  Kokkos::parallel_for(out.size(), KOKKOS_LAMBDA(int i) { out(i) = host_only(i); });
}
