// Kokkos under the project's names. Every difference between Kokkos versions stays in this file.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <string>
#include <vector>

#include <Kokkos_Core.hpp>

#include "core/index.hpp"
#include "core/memory.hpp"

#if KOKKOS_VERSION < 30700
#include <Kokkos_MathematicalFunctions.hpp>
#endif

#ifdef TAMARACK_GUARDED_MEMORY
#include "support/guarded_space.hpp"
#endif

namespace tamarack::internal {

#if KOKKOS_VERSION < 30700
namespace math = Kokkos::Experimental;
#else
namespace math = Kokkos;
#endif

using ExecutionSpace = Kokkos::DefaultExecutionSpace;
#ifdef TAMARACK_GUARDED_MEMORY
using MemorySpace = GuardedSpace;
#else
using MemorySpace = ExecutionSpace::memory_space;
#endif

inline constexpr bool runs_on_cpu = std::is_same_v<ExecutionSpace::memory_space, Kokkos::HostSpace>;
/// Whether kernels and the host have one memory.
inline constexpr bool device_is_host = std::is_same_v<MemorySpace, Kokkos::HostSpace>;

/// How the labels of loops on the host begin.
inline constexpr const char* host_label = "tamarack::host::";

inline bool has_finalized() {
#if KOKKOS_VERSION < 30700
  return false;
#else
  return Kokkos::is_finalized();
#endif
}

/// Kokkos 3 launches only from the thread that started it. Any other does its work alone.
inline bool can_launch() {
#if KOKKOS_VERSION < 40000 && defined(KOKKOS_ENABLE_OPENMP)
  return !Kokkos::OpenMP::in_parallel();
#else
  return true;
#endif
}

template <class T, class Space = MemorySpace>
using Array = Kokkos::View<T*, Kokkos::LayoutRight, Space>;
template <class T, class Space = MemorySpace>
using Matrix = Kokkos::View<T**, Kokkos::LayoutRight, Space>;
template <class T>
using HostArray = Array<T, Kokkos::HostSpace>;
template <class T>
using HostMatrix = Matrix<T, Kokkos::HostSpace>;

/// Unlike `&matrix(row, 0)`, this is valid for a matrix with no columns.
template <class View>
KOKKOS_INLINE_FUNCTION auto row_of(const View& matrix, Index row) {
  return matrix.data() + row * static_cast<Index>(matrix.extent(1));
}

/// An uninitialised View.
template <class View, class... Extents>
View allocate(const std::string& label, Extents... extents) {
  View view(Kokkos::view_alloc(Kokkos::WithoutInitializing, "tamarack::" + label), extents...);
  if constexpr (std::is_same_v<typename View::memory_space, Kokkos::HostSpace>) {
    prefer_huge_pages(view.data(), view.span() * sizeof(typename View::value_type));
  }
#ifdef TAMARACK_GUARDED_MEMORY
  GuardedPages::close();
#endif
  return view;
}

/// The same View where `Space` is its own memory, and a finished copy elsewhere.
template <class Space, class View>
auto mirror_in(const ExecutionSpace& space, const View& view) {
  using Mirror = Kokkos::View<typename View::non_const_data_type, Kokkos::LayoutRight, Space>;
  if constexpr (std::is_same_v<typename View::memory_space, Space>) {
    space.fence();
    return Mirror(view);
  } else {
    auto mirror = allocate<Mirror>("mirror", view.layout());
    Kokkos::deep_copy(space, mirror, view);
    space.fence();
    return mirror;
  }
}

template <class View>
auto on_device(const ExecutionSpace& space, const View& view) {
  return mirror_in<MemorySpace>(space, view);
}

template <class View>
auto on_host(const ExecutionSpace& space, const View& view) {
  return mirror_in<Kokkos::HostSpace>(space, view);
}

/// Between plain arrays, each in the host's memory or the device's. It has finished on return.
template <class To, class From, class T>
void copy_values(const ExecutionSpace& space, const T* from, Index count, T* to) {
  if constexpr (device_is_host) {
    std::copy_n(from, count, to);
  } else {
    Kokkos::deep_copy(space, Array<T, To>(to, count), Array<const T, From>(from, count));
    space.fence();
  }
}

template <class T>
void copy_to_device(const ExecutionSpace& space, const T* from, Index count, T* to) {
  copy_values<MemorySpace, Kokkos::HostSpace>(space, from, count, to);
}

template <class T>
std::vector<T> download(const ExecutionSpace& space, const T* values, Index count) {
  std::vector<T> copy(count);
  copy_values<Kokkos::HostSpace, MemorySpace>(space, values, count, copy.data());
  return copy;
}

template <class T>
Array<T> upload(const ExecutionSpace& space, const std::string& label, const T* values, Index count) {
  auto copy = allocate<Array<T>>(label, count);
  copy_to_device(space, values, count, copy.data());
  return copy;
}

template <class View>
void fill(const ExecutionSpace& space, const View& view, const typename View::value_type& value) {
  if (device_is_host && !can_launch()) {
    std::fill_n(view.data(), view.size(), value);
  } else {
    Kokkos::deep_copy(space, view, value);
    space.fence();
  }
}

template <class T>
Array<T> upload(const ExecutionSpace& space, const std::string& label, const std::vector<T>& values) {
  return upload(space, label, values.data(), std::ssize(values));
}

/// `concurrency` is static in Kokkos 3, and belongs to the instance in Kokkos 4.
template <class Space>
int concurrency_of(const Space& space) {
  return runs_on_cpu && !can_launch() ? 1
                                      : space.concurrency();  // NOLINT(readability-static-accessed-through-instance)
}

inline int host_parts() { return concurrency_of(Kokkos::DefaultHostExecutionSpace()); }

/// Calls `body(part, span)` on the host's threads, for `host_parts()` even parts of [0, count). It must not throw.
template <class Body>
void for_host_parts(const std::string& label, Index count, const Body& body) {
  const Kokkos::DefaultHostExecutionSpace host;
  const int parts = host_parts();
  if (parts == 1) return body(0, Span{0, count});
  Kokkos::parallel_for(host_label + label, Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(host, 0, parts),
                       [&](int part) { body(part, Span{0, count}.part(part, parts)); });
  host.fence();  // NOLINT(readability-static-accessed-through-instance): static only for the Serial space
}

/// Calls `body(item)` for each item, on the host's threads, and then throws the error of the first that had one.
template <class Body>
void for_host_items(const std::string& label, Index count, const Body& body) {
  // Outside a parallel region BLAS brings its own threads.
  if (count == 1) return body(0);
  std::vector<std::exception_ptr> errors(host_parts());
  for_host_parts(label, count, [&](int part, Span items) {
    try {
      for (Index item = items.begin; item < items.end; ++item) body(item);
    } catch (...) {
      errors[part] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

/// As `for_host_items`, for a few tasks of unequal length: each thread takes the next that is left.
template <class Body>
void for_host_tasks(const std::string& label, Index count, const Body& body) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<Index> next = 0;
  for_host_parts(label, count, [&](int /*part*/, Span /*share*/) {
    for (Index task = next++; task < count; task = next++) {
      try {
        body(task);
      } catch (...) {
        errors[task] = std::current_exception();
      }
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace tamarack::internal
