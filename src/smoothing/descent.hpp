// Newton's method on ln λ, within bounds and a trust radius. It asks for one value of the criterion at a time, so that
// many descents can share a batched solve. It treats the parameters alike, so the order of the terms does not matter.
#pragma once

#include "smoothing/criterion.hpp"

namespace tamarack::internal {

struct DescentState {
  static constexpr double longest_step = 4;
  int starts_left = 0;
  int evaluations = 0;  ///< since the last start
  bool has_base = false;
  bool finished = false;
  double radius = longest_step;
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

  /// GCV can have several minima, so there is a rough start and a smooth one, unless scores are too dear for two.
  KOKKOS_FUNCTION void start(bool twice) const {
    state_ = {};
    state_.starts_left = twice ? 1 : 0;
    for (int j = 0; j < size_; ++j) {
      // A lone start stays clear of the flat ground where a term is switched off.
      const double rise = lesser((brackets_[j].smooth - brackets_[j].rough) / 2, 2 * ln_10);
      trial_[j] = brackets_[j].rough + (twice ? 0 : rise);
      best_[j] = brackets_[j].upper;
    }
  }

  /// The point to score next or, once finished, the answer.
  [[nodiscard]] KOKKOS_FUNCTION double ap(int parameter) const { return trial_[parameter] / ln_10; }

  /// The last point that was accepted, from which steps start, and its value. There is none before the first.
  [[nodiscard]] KOKKOS_FUNCTION bool has_accepted() const { return state_.has_base || state_.best_value < infinity; }
  [[nodiscard]] KOKKOS_FUNCTION double accepted_ap(int parameter) const { return point_[parameter] / ln_10; }
  [[nodiscard]] KOKKOS_FUNCTION double accepted_value() const { return base_.value(); }

  KOKKOS_FUNCTION void advance(const CriterionValue& found) const {
    constexpr int most_evaluations = 200;
    if (is_finite(found.value()) && (!state_.has_base || found.value() < base_.value())) {
      for (Index i = 0; i < CriterionValue::length(size_); ++i) base_.numbers()[i] = found.numbers()[i];
      for (int j = 0; j < size_; ++j) point_[j] = trial_[j];
      state_.has_base = true;
      state_.radius = lesser(2 * state_.radius, +DescentState::longest_step);
    } else if (state_.has_base) {
      state_.radius = lesser(state_.radius, longest_of_step()) / 4;
    } else {
      return raise_trial();
    }
    const bool promising = find_step() > base_.resolution();
    for (int j = 0; j < size_; ++j) trial_[j] = clamped(point_[j] + step_[j], brackets_[j].lower, brackets_[j].upper);
    if (!promising || ++state_.evaluations == most_evaluations) end_run();
  }

 private:
  /// Ends at the best point so far, or at the upper bounds if no point had a score.
  KOKKOS_FUNCTION void finish() const {
    state_.finished = true;
    for (int j = 0; j < size_; ++j) trial_[j] = best_[j];
  }

  /// A start with more freedom than the rows allow has no score.
  KOKKOS_FUNCTION void raise_trial() const {
    const double rise = DescentState::longest_step * ++state_.evaluations;
    bool moved = false;
    for (int j = 0; j < size_; ++j) {
      moved = moved || trial_[j] < brackets_[j].upper;
      trial_[j] = lesser(trial_[j] + rise, brackets_[j].upper);
    }
    if (!moved) finish();
  }

  KOKKOS_FUNCTION void end_run() const {
    if (base_.value() < state_.best_value - base_.resolution()) {
      state_.best_value = base_.value();
      // Near the minimum Newton's step squares the error, so a short last one is taken without being checked.
      for (int j = 0; j < size_; ++j) best_[j] = math::fabs(step_[j]) < 0.1 ? trial_[j] : point_[j];
    }
    if (state_.starts_left-- == 0) return finish();
    state_.evaluations = 0;
    state_.has_base = false;
    state_.radius = DescentState::longest_step;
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
    if (bounded || math::fabs(slope) + math::fabs(curvature) < base_.resolution() / 100) return 0;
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
