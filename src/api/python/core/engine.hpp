// The one thread on which the library runs.
//
// Kokkos 3 launches only from the thread that started it, and OpenMP's threads do not survive a fork. So all work goes
// to a thread of our own, which a child process simply starts anew. The calling thread stays free to hear Ctrl-C.
#pragma once

#include <functional>
#include <optional>

#include <nanobind/nanobind.h>

namespace tamarack::internal::python {

namespace nb = nanobind;

/// Runs `work` there, while other Python threads go on. The caller holds the GIL, and `work` touches no Python object.
void run_in_engine(const std::function<void()>& work);

/// From within such work: runs `step` on the thread that called, with the GIL.
void run_in_caller(const std::function<void()>& step);

template <class Work>
auto in_engine(const Work& work) {
  std::optional<decltype(work())> result;
  run_in_engine([&] { result.emplace(work()); });
  return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access): the work set it, or threw
}

/// Adds the calls that set the threads, and that prepare for a fork or the interpreter's exit.
void bind_engine(nb::module_& module);

}  // namespace tamarack::internal::python
