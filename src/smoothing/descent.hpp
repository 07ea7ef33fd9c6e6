// Newton's method on ln λ, within bounds and a trust radius. It asks for one value of the criterion at a time, so that
// many descents can share a batched solve. It treats the parameters alike, so the order of the terms does not matter.
#pragma once

#include "smoothing/criterion.hpp"

namespace tamarack::internal {

/// How a search runs.
struct Course {
  /// The last two go on from the present `ap`, and the very last leaves off a term that was switched off.
  enum class Start : std::uint8_t { once, twice, from_last_answer, in_place };
  Start start = Start::twice;
  bool by_slopes = false;  ///< the values mean nothing, so their changes are integrated from the slopes

  [[nodiscard]] KOKKOS_FUNCTION bool goes_on() const { return start >= Start::from_last_answer; }
  [[nodiscard]] KOKKOS_FUNCTION double longest_step() const { return by_slopes ? 2 : 4; }
};

struct DescentState {
  Course course;
  int starts_left = 0;
  int evaluations = 0;  ///< since the last start
  bool has_base = false;
  bool is_crossing = false;  ///< from the second run's end to the first's, to find which is lower
  bool finished = false;
  double radius = 0;
  double best_value = infinity;
};

/// One search, in someone else's memory.
class Descent {
 public:
  KOKKOS_FUNCTION Descent(int size, const Bracket* brackets, double* numbers, DescentState& state)
      : size_(size),
        brackets_(brackets),
        state_(state),
        trial_(numbers),
        point_(trial_ + size),
        best_(point_ + size),
        step_(best_ + size),
        diagonal_(step_ + size),
        factor_(diagonal_ + size),
        base_(size, factor_ + Index{size} * size) {}

  [[nodiscard]] KOKKOS_FUNCTION static constexpr Index length(int size) {
    return Index{size} * (size + 5) + CriterionValue::length(size);
  }

  /// There can be several minima, so there is a rough start and a smooth one, unless scores are too dear for two.
  KOKKOS_FUNCTION void start(Course course) const {
    const bool twice = course.start == Course::Start::twice;
    state_ = {course, twice ? 1 : 0};
    state_.radius = course.longest_step();
    for (int j = 0; j < size_; ++j) {
      if (course.goes_on()) {
        best_[j] = trial_[j] = clamped(trial_[j], brackets_[j].lower, brackets_[j].upper);
        // A term that was switched off comes back as far as estimates of its slopes can be trusted.
        if (course.start == Course::Start::from_last_answer) trial_[j] = lesser(trial_[j], brackets_[j].smooth);
        continue;
      }
      // A lone start stays clear of the flat ground where a term is switched off.
      const double rise = lesser((brackets_[j].smooth - brackets_[j].rough) / 2, 2 * ln_10);
      trial_[j] = brackets_[j].rough + (twice ? 0 : rise);
      best_[j] = brackets_[j].upper;
    }
  }

  /// The point to score next or, once finished, the answer.
  [[nodiscard]] KOKKOS_FUNCTION double ap(int parameter) const { return trial_[parameter] / ln_10; }

  KOKKOS_FUNCTION void set_ap(int parameter, double ap) const { trial_[parameter] = ap * ln_10; }

  /// The last point that was accepted, from which steps start, and its value. There is none before the first.
  [[nodiscard]] KOKKOS_FUNCTION bool has_accepted() const { return state_.has_base || state_.best_value < infinity; }
  [[nodiscard]] KOKKOS_FUNCTION double accepted_ap(int parameter) const { return point_[parameter] / ln_10; }
  [[nodiscard]] KOKKOS_FUNCTION double accepted_value() const { return base_.value(); }

  KOKKOS_FUNCTION void advance(const CriterionValue& found) const {
    const Course course = state_.course;
    const double rise = course.by_slopes && state_.has_base ? integrate_to(found) : found.value() - base_.value();
    if (course.by_slopes) found.value() = 0 * found.value() + (state_.has_base ? base_.value() + rise : 0);
    if (state_.is_crossing) {
      if (!is_finite(found.value())) return finish();
      accept(found);
      return cross();
    }
    if (is_finite(found.value()) && (!state_.has_base || rise < 0)) {
      accept(found);
      state_.radius = lesser(2 * state_.radius, course.longest_step());
    } else if (state_.has_base) {
      state_.radius = lesser(state_.radius, longest_of_step()) / 4;
    } else {
      return raise_trial();
    }
    bool promising = find_step() > base_.resolution();
    for (int j = 0; j < size_; ++j) {
      trial_[j] = clamped(point_[j] + step_[j], brackets_[j].lower, brackets_[j].upper);
      promising = promising || (is_climbing_out(j) && step_[j] < -0.1);
    }
    if (!promising || ++state_.evaluations == (course.by_slopes ? 60 : 200)) end_run();
  }

 private:
  KOKKOS_FUNCTION void accept(const CriterionValue& found) const {
    for (Index i = 0; i < CriterionValue::length(size_); ++i) base_.numbers()[i] = found.numbers()[i];
    for (int j = 0; j < size_; ++j) point_[j] = trial_[j];
    state_.has_base = true;
  }

  /// From the last accepted point, taking each cost and saving to be exponential on the way.
  [[nodiscard]] KOKKOS_FUNCTION double integrate_to(const CriterionValue& found) const {
    const auto mean = [](double a, double b) {
      return a > 0 && b > 0 && math::fabs(a - b) > 1e-4 * a ? (a - b) / math::log(a / b) : (a + b) / 2;
    };
    double rise = 0;
    for (int j = 0; j < size_; ++j)
      rise += (mean(base_.cost(j), found.cost(j)) - mean(base_.saving(j), found.saving(j))) * (trial_[j] - point_[j]);
    return rise;
  }

  /// Where an earlier search switched a term off, the ground is too flat to promise anything. Whether the term should
  /// come back still shows in the ratio of its cost to its saving.
  [[nodiscard]] KOKKOS_FUNCTION bool is_climbing_out(int j) const {
    return state_.course.goes_on() && base_.saving(j) > 0 && base_.cost(j) > 1.05 * base_.saving(j);
  }

  /// A step towards `best_`, from the point in `diagonal_`, where the value was 0.
  KOKKOS_FUNCTION void cross() const {
    for (int j = 0; j < size_; ++j) step_[j] = best_[j] - point_[j];
    const double distance = longest_of_step();
    double steepness = 0;
    for (int j = 0; j < size_; ++j) steepness += (base_.cost(j) + base_.saving(j)) * math::fabs(step_[j]) / distance;
    const double stride = steepness > 1e4 * base_.resolution() ? 0.5 : 2;
    for (int j = 0; j < size_; ++j) trial_[j] = point_[j] + step_[j] * lesser(1.0, stride / distance);
    if (distance > 0.3) return;
    for (int j = 0; base_.value() > 100 * base_.resolution() && j < size_; ++j) best_[j] = diagonal_[j];
    finish();
  }

  /// Ends at the best point so far, or at the upper bounds if no point had a score.
  KOKKOS_FUNCTION void finish() const {
    state_.finished = true;
    for (int j = 0; j < size_; ++j) trial_[j] = best_[j];
  }

  /// A start with more freedom than the rows allow has no score.
  KOKKOS_FUNCTION void raise_trial() const {
    const double rise = 4.0 * ++state_.evaluations;
    bool moved = false;
    for (int j = 0; j < size_; ++j) {
      moved = moved || trial_[j] < brackets_[j].upper;
      trial_[j] = lesser(trial_[j] + rise, brackets_[j].upper);
    }
    if (!moved) finish();
  }

  KOKKOS_FUNCTION void end_run() const {
    // Near the minimum Newton's step squares the error, so a short last one is taken without being checked.
    for (int j = 0; j < size_; ++j) diagonal_[j] = math::fabs(step_[j]) < 0.1 ? trial_[j] : point_[j];
    if (state_.course.by_slopes && state_.best_value < infinity) {
      state_.is_crossing = true;
      base_.value() = 0;
      return cross();
    }
    if (base_.value() < state_.best_value - base_.resolution()) {
      state_.best_value = base_.value();
      for (int j = 0; j < size_; ++j) best_[j] = diagonal_[j];
    }
    if (state_.starts_left-- == 0) return finish();
    state_.evaluations = 0;
    state_.has_base = false;
    state_.radius = state_.course.longest_step();
    for (int j = 0; j < size_; ++j) trial_[j] = brackets_[j].smooth;
  }

  [[nodiscard]] KOKKOS_FUNCTION double longest_of_step() const {
    double longest = 0;
    for (int j = 0; j < size_; ++j) longest = greater(longest, math::fabs(step_[j]));
    return longest;
  }

  /// Returns the fall in the value that the step promises.
  [[nodiscard]] KOKKOS_FUNCTION double find_step() const {
    for (int j = 0; j < size_; ++j) diagonal_[j] = own_curvature(j);
    // Far from a minimum the parameters' couplings are weakened, until the model has a minimum within reach.
    constexpr double couplings[] = {1, 0.99, 0.9, 0.7, 0.4, 0};
    for (const double coupling : couplings) {
      if (solve_for_step(coupling) && longest_of_step() <= 1.5 * state_.radius) break;
    }
    double fall = 0;
    for (int j = 0; j < size_; ++j) fall -= base_.slope(j) * step_[j];
    return fall;
  }

  /// 0 for a parameter that stays: it pushes against its bound, or changes nothing.
  [[nodiscard]] KOKKOS_FUNCTION double own_curvature(int j) const {
    const double cost = base_.cost(j);
    const double saving = base_.saving(j);
    const double slope = cost - saving;
    double curvature = base_.curvature(j, j);
    const bool bounded = slope < 0 ? point_[j] >= brackets_[j].upper : point_[j] <= brackets_[j].lower;
    const bool is_idle = math::fabs(slope) + math::fabs(curvature) < base_.resolution() / 100 && !is_climbing_out(j);
    if (bounded || is_idle) return 0;
    // The score is exponential in ln λ at both ends, where plain steps creep. ln(cost/saving) is straight there.
    if (cost > 0 && saving > 0 && math::fabs(slope) > 1e-6 * saving) {
      const double turning = (curvature + base_.saving_slope(j)) / cost - base_.saving_slope(j) / saving;
      curvature = slope / math::log(cost / saving) * turning;
    }
    return greater(math::fabs(slope) / state_.radius, curvature);
  }

  /// By Cholesky. False if the model is not convex.
  [[nodiscard]] KOKKOS_FUNCTION bool solve_for_step(double coupling) const {
    const Index n = size_;
    for (int i = 0; i < size_; ++i) {
      const bool moves = diagonal_[i] > 0;
      double* row = factor_ + i * n;
      double pivot = moves ? diagonal_[i] : 1;
      step_[i] = moves ? -base_.slope(i) : 0;
      for (int j = 0; j < i; ++j) {
        double entry = moves && diagonal_[j] > 0 ? coupling * (base_.curvature(i, j) + base_.curvature(j, i)) / 2 : 0;
        for (int k = 0; k < j; ++k) entry -= row[k] * factor_[j * n + k];
        row[j] = entry / factor_[j * n + j];
        pivot -= row[j] * row[j];
        step_[i] -= row[j] * step_[j];
      }
      if (!(pivot > 0)) return false;
      row[i] = math::sqrt(pivot);
      step_[i] /= row[i];
    }
    for (int i = size_ - 1; i >= 0; --i) {
      step_[i] /= factor_[i * n + i];
      for (int j = 0; j < i; ++j) step_[j] -= factor_[i * n + j] * step_[i];
    }
    return true;
  }

  int size_;
  const Bracket* brackets_;
  DescentState& state_;
  double* trial_;
  double* point_;  ///< where `base_` was found
  double* best_;
  double* step_;
  double* diagonal_;
  double* factor_;
  CriterionValue base_;
};

}  // namespace tamarack::internal
