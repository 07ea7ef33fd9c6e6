#include "cluster/progress_reduction.hpp"

#include <thread>

namespace tamarack::internal {

bool ProgressReduction::advance(double own_work, bool finished, bool failed) {
  if (!pending_) pending_.emplace(ranks_, std::vector{own_work, finished ? 1.0 : 0.0, failed ? 1.0 : 0.0});
  const std::vector<double>* sums = pending_->result();
  if (sums == nullptr) return false;
  show_((*sums)[0]);
  const bool all_finished = (*sums)[1] == ranks_.size();
  other_failed_ = (*sums)[2] > 0;
  pending_.reset();
  return all_finished;
}

bool ProgressReduction::beat(double own_work) {
  if (const auto now = std::chrono::steady_clock::now(); now >= next_beat_) {
    next_beat_ = now + std::chrono::milliseconds(100);
    advance(own_work, false, false);
  }
  return !other_failed_;
}

void ProgressReduction::finish(double own_work, bool failed) {
  while (!advance(own_work, true, failed)) std::this_thread::sleep_for(std::chrono::microseconds(200));
}

}  // namespace tamarack::internal
