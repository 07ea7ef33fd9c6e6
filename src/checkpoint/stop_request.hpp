// Lets a signal handler ask a job to stop at its next step, rather than end the process.
#pragma once

#include <atomic>

#include <tamarack/error.hpp>

#include "core/index.hpp"

namespace tamarack::internal {

class StopRequest {
 public:
  /// A job listens for as long as it holds one of these.
  StopRequest() { ++listeners; }
  ~StopRequest() { --listeners; }
  TAMARACK_PINNED(StopRequest);

  /// For a signal handler. False if no job is listening.
  static bool raise() noexcept {
    raised = true;
    return listeners > 0;
  }

  /// For a host that goes on to other jobs.
  static void withdraw() noexcept { raised = false; }

  static bool is_raised() noexcept { return raised; }

  static Error error() { return Error{"stopped by SIGTERM; add --resume to the same command to go on"}; }

 private:
  static inline std::atomic<int> listeners = 0;
  static inline std::atomic<bool> raised = false;
};

}  // namespace tamarack::internal
