#pragma once

#include <atomic>

#include "core/kokkos.hpp"

namespace tamarack::internal {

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
