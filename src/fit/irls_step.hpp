#pragma once

#include "design/iterate.hpp"
#include "fit/irls_schedule.hpp"

namespace tamarack::internal {

/// What IRLS keeps of a group on the host, beside its Iterate.
struct IrlsState {
  IrlsSchedule schedule{};
  Index solves = 0;
  double variance = missing;  ///< φ, in the link's units
  double deviance = missing;
  double last_change = infinity;  ///< the largest in the linear predictor
};

/// One group's step, from its Iterate towards the solution of its working rows.
class IrlsStep {
 public:
  IrlsStep(const SolveContext& context, Index group, Iterate iterate, IrlsState& state, const Solution& solution);

  /// The Iterate from which a group starts.
  static void start(const SolveContext& context, Index group, Iterate iterate);

  /// Whether to take the step as it stands. If not, it has become `length()` of the whole, and is to be tried again.
  [[nodiscard]] bool accepts(const FitSums& found);
  [[nodiscard]] double length() const { return length_; }

  /// Of a step that is accepted, and not yet taken. `noise` is the solver's own error, as a share of the working y.
  [[nodiscard]] bool has_converged(double noise) const;

  /// Moves all but the Iterate's coefficients on.
  Nearness take();

 private:
  [[nodiscard]] double sum(FitSums::Sum which) const { return found_.sums[which]; }
  [[nodiscard]] double unit() const;
  [[nodiscard]] double next_dispersion() const;
  [[nodiscard]] double next_variance() const;

  const Family* family_;
  GroupTotals totals_;
  Iterate iterate_;
  IrlsState* state_;
  Solution solution_;
  bool is_at_edge_;  ///< all its targets lie where the link has no value, so no step would be the last
  double length_ = 1;
  FitSums found_;
};

}  // namespace tamarack::internal
