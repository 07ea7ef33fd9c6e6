// What the C functions share: their handles, and the one place where exceptions become statuses.
#pragma once

#include <atomic>

#include <tamarack/evaluate.hpp>
#include <tamarack/explain.hpp>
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
  tamarack::PredictOptions predict;
  std::string gap;
};

struct tamarack_result {
  tamarack::ResultTable table;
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

namespace tamarack::internal {

inline const tamarack::Model& model_of(const tamarack_model* model) { return given(model, "model")->model; }
inline const tamarack::Table& table_of(const tamarack_table* table) { return given(table, "table")->table; }
inline tamarack_options or_defaults(const tamarack_options* options) {
  return options == nullptr ? tamarack_options{} : *options;
}

BacktestResult run_backtest(const tamarack_table* table, const char* formula, const tamarack_options* options,
                            const char* every, const char* window, int one_step);
inline tamarack_status status_of(const BacktestResult& result) {
  return result.some_groups_failed ? report(TAMARACK_GROUPS_FAILED, "a group's fit failed at some origin")
                                   : TAMARACK_OK;
}

/// False if the name is none of those that only some calls take.
bool set_call_option(tamarack_options& options, const std::string& name, const std::string& text);

}  // namespace tamarack::internal
