// Memory that behaves as a GPU's does, for the team build on a CPU: it is apart from the host's, it starts out as
// rubbish, and the host faults if it touches it outside a kernel or a copy. It rests on Kokkos 3's logical spaces.
#pragma once

#include <Kokkos_Core.hpp>

namespace tamarack::internal {

struct GuardedPages {
  using size_type = std::size_t;                          // NOLINT(readability-identifier-naming)
  using execution_space = Kokkos::DefaultExecutionSpace;  // NOLINT(readability-identifier-naming)

  /// Kokkos writes a header to the new memory, so the pages stay open until `close` or the next kernel.
  static void* impl_allocate(const char* label, std::size_t bytes, std::size_t used, Kokkos::Tools::SpaceHandle space);
  static void impl_deallocate(const char* label, void* memory, std::size_t bytes, std::size_t used,
                              Kokkos::Tools::SpaceHandle space);
  static void close();

  /// Aborts unless each side lies where it is said to.
  static void copy(void* to, bool to_device, const void* from, bool from_device, std::size_t bytes);

  /// The bytes that have been copied between the host and these pages, either way.
  static std::size_t traffic();

  static constexpr const char* get_name() { return "Guarded"; }
};

using GuardedSpace =
    Kokkos::Experimental::LogicalMemorySpace<GuardedPages, Kokkos::DefaultExecutionSpace, GuardedPages, GuardedPages>;

struct GuardedAccess {
  static constexpr bool assignable = false;
  static constexpr bool accessible = true;  ///< kernels run on the host, so only the pages can refuse
  static constexpr bool deepcopy = true;
};

template <bool ToDevice, bool FromDevice, class Space>
struct GuardedCopy {
  GuardedCopy(void* to, const void* from, std::size_t bytes) {
    GuardedPages::copy(to, ToDevice, from, FromDevice, bytes);
  }
  GuardedCopy(const Space& /*space*/, void* to, const void* from, std::size_t bytes) : GuardedCopy(to, from, bytes) {}
};

}  // namespace tamarack::internal

namespace Kokkos::Impl {

template <>
struct MemorySpaceAccess<HostSpace, tamarack::internal::GuardedSpace> : tamarack::internal::GuardedAccess {};
template <>
struct MemorySpaceAccess<tamarack::internal::GuardedSpace, HostSpace> : tamarack::internal::GuardedAccess {};

template <class Space>
struct DeepCopy<tamarack::internal::GuardedSpace, HostSpace, Space>
    : tamarack::internal::GuardedCopy<true, false, Space> {
  using tamarack::internal::GuardedCopy<true, false, Space>::GuardedCopy;
};
template <class Space>
struct DeepCopy<HostSpace, tamarack::internal::GuardedSpace, Space>
    : tamarack::internal::GuardedCopy<false, true, Space> {
  using tamarack::internal::GuardedCopy<false, true, Space>::GuardedCopy;
};
template <class Space>
struct DeepCopy<tamarack::internal::GuardedSpace, tamarack::internal::GuardedSpace, Space>
    : tamarack::internal::GuardedCopy<true, true, Space> {
  using tamarack::internal::GuardedCopy<true, true, Space>::GuardedCopy;
};

}  // namespace Kokkos::Impl
