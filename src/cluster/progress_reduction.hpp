#pragma once

#include <chrono>
#include <optional>

#include "cluster/communicator.hpp"

namespace tamarack::internal {

/// A non-blocking sum that tells independent ranks how much all have done, and whether one has failed. Only `finish`
/// waits.
class ProgressReduction {
 public:
  /// `show` gets the work of all ranks, now and then. Nothing else may use the ranks until `finish`.
  ProgressReduction(Communicator ranks, std::function<void(double)> show)
      : ranks_(std::move(ranks)), show_(std::move(show)) {}

  /// Cheap enough to call often. False once another rank has failed.
  [[nodiscard]] bool beat(double own_work);

  void finish(double own_work, bool failed);

  [[nodiscard]] bool has_failure() const { return other_failed_; }

 private:
  /// Returns whether all ranks have finished.
  bool advance(double own_work, bool finished, bool failed);

  Communicator ranks_;
  std::function<void(double)> show_;
  std::optional<PendingSum> pending_;
  std::chrono::steady_clock::time_point next_beat_;
  bool other_failed_ = false;
};

}  // namespace tamarack::internal
