// Lets a signal handler ask a fit to stop at its next step, rather than end the process.
#pragma once

#include <atomic>

namespace tamarack::internal {

class StopRequest {
 public:
  /// For a signal handler. False if no fit is listening.
  static bool raise() noexcept {
    raised = true;
    return listening;
  }

  static void listen(bool on) noexcept { listening = on; }
  static bool is_raised() noexcept { return raised; }

 private:
  static inline std::atomic<bool> listening = false;
  static inline std::atomic<bool> raised = false;
};

}  // namespace tamarack::internal
