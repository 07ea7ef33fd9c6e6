// What the C functions share: their handles, and the one place where exceptions become statuses.
#pragma once

#include <atomic>

#include <tamarack/tamarack.h>

#include "api/cpp/access.hpp"

namespace tamarack::internal {

/// Counts the handles that hold Kokkos's memory.
struct HoldsViews {
  static inline std::atomic<Index> alive = 0;

  HoldsViews() { ++alive; }
  ~HoldsViews() { --alive; }
  TAMARACK_PINNED(HoldsViews);
};

/// Keeps the message of the exception in flight, and returns its status.
tamarack_status report_exception() noexcept;
tamarack_status report(tamarack_status status, const char* message) noexcept;

/// `body` returns nothing, or a status.
template <class Body>
tamarack_status guarded(const Body& body) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return TAMARACK_OK;
    } else {
      return body();
    }
  } catch (...) {
    return report_exception();
  }
}

/// The same, for calls that need Kokkos.
template <class Body>
tamarack_status started(const Body& body) noexcept {
  return guarded([&] {
    require_kokkos();
    return body();
  });
}

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) throw UsageError(std::string("the ") + name + " is null");
  return pointer;
}

/// Throws unless an array that the caller gives has the length that is needed.
void check_length(const void* values, Index length, Index needed, const char* name);

/// Until this thread's next such call.
inline const char* keep_text(std::string text) {
  thread_local std::string kept;
  kept = std::move(text);
  return kept.c_str();
}

/// Hands a new model to the caller.
tamarack_status deliver(tamarack::Model model, tamarack_model** place);

}  // namespace tamarack::internal

// NOLINTBEGIN(readability-identifier-naming): these are C's names
struct tamarack_table {
  tamarack::Table table;
};

struct tamarack_options {
  tamarack::FitOptions fit;
  tamarack::Ranks ranks;
};

struct tamarack_model {
  tamarack::Model model;
  tamarack::internal::HoldsViews count{};
};

struct tamarack_accumulator {
  tamarack::Accumulator accumulator;
  tamarack::internal::HoldsViews count{};
};
// NOLINTEND(readability-identifier-naming)
