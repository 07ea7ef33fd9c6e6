#pragma once

#include <chrono>
#include <string>

namespace tamarack::internal {

/// Shows how far a fit has come, on standard error: a bar on a terminal, and a line now and then in a log.
/// A short fit shows nothing.
class ProgressLine {
 public:
  explicit ProgressLine(bool is_shown = false);

  /// A host with a screen of its own gets each bar here instead, and an empty one at the end.
  static inline void (*draw)(const std::string& bar) = nullptr;

  void show(double share);

  /// Clears the bar.
  void end();

 private:
  [[nodiscard]] double seconds() const;

  std::chrono::steady_clock::time_point start_;
  bool on_terminal_;
  bool has_bar_ = false;
  double next_;  ///< in seconds
};

}  // namespace tamarack::internal
