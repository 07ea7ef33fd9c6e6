// When IRLS tunes. A search is only as good as the working rows that it sees, so the costly ones wait until those have
// come near their end, and the last steps hold the penalties and the dispersion, to solve exactly at those.
#pragma once

#include "smoothing/tuner.hpp"

namespace tamarack::internal {

/// How near its end a step left a fit, in rising order.
enum class Nearness : std::uint8_t { far, steady, settled };

class IrlsSchedule {
 public:
  enum class Phase : std::uint8_t {
    first,       ///< least squares on a blend of y and its mean
    rough,       ///< no search, until the steps are steady
    wide,        ///< a search from both starts
    correlated,  ///< the same, once the noise is known to be correlated
    near,        ///< a search from where the last one ended
    noise,       ///< no step: it waits for `take_noise`
    held
  };
  struct Search {
    Tuner::Search kind;
    Course::Start start;
  };

  IrlsSchedule() = default;
  explicit IrlsSchedule(bool measures_noise) : awaits_noise_(measures_noise) {}

  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] int steps() const { return steps_; }
  [[nodiscard]] int held_steps() const { return held_steps_; }
  /// Equal for two schedules that have the same `searches`.
  [[nodiscard]] int search_key() const { return 2 * static_cast<int>(phase_) + (is_correlated_ ? 1 : 0); }

  [[nodiscard]] std::vector<Search> searches() const {
    using Kind = Tuner::Search;
    using Start = Course::Start;
    if (phase_ == Phase::first) return {{Kind::plain, Start::once}};
    if (phase_ == Phase::wide) return {{Kind::inflated, Start::twice}};
    if (phase_ == Phase::correlated) return {{Kind::inflated, Start::twice}, {Kind::by_term, Start::from_last_answer}};
    if (phase_ == Phase::near) return {{is_correlated_ ? Kind::by_term : Kind::inflated, Start::in_place}};
    return {};
  }

  /// `variance` is the noise's. Where that has fallen far since the wide search, it may have hidden a whole term.
  void advance(Nearness nearness, double variance) {
    constexpr int most_rough_steps = 40;
    constexpr int most_near_steps = 25;
    ++steps_;
    if (phase_ <= Phase::rough) {
      phase_ = nearness == Nearness::far && steps_ < most_rough_steps ? Phase::rough : Phase::wide;
      wide_variance_ = variance;
    } else if (phase_ == Phase::held) {
      ++held_steps_;
    } else if (++near_steps_ >= most_near_steps || (phase_ == Phase::near && nearness == Nearness::settled)) {
      phase_ = std::exchange(awaits_noise_, false) ? Phase::noise : Phase::held;
    } else {
      phase_ = !is_correlated_ && variance < wide_variance_ / 4 ? Phase::wide : Phase::near;
      if (phase_ == Phase::wide) wide_variance_ = variance;
    }
  }

  /// After a step that was settled. `retunes` if γ is worth it, and there is something to tune.
  void take_noise(bool retunes) {
    is_correlated_ = retunes;
    phase_ = retunes ? Phase::correlated : Phase::held;
    near_steps_ = 0;
  }

  /// For a group of a pool, whose searches are over.
  static IrlsSchedule after_pool() {
    IrlsSchedule schedule;
    schedule.phase_ = Phase::near;
    return schedule;
  }

 private:
  Phase phase_ = Phase::first;
  bool awaits_noise_ = false;
  bool is_correlated_ = false;
  int steps_ = 0;
  int near_steps_ = 0;
  int held_steps_ = 0;
  double wide_variance_ = missing;
};

}  // namespace tamarack::internal
