#pragma once

#include "forecast/row_predictor.hpp"
#include "series/horizon.hpp"

namespace tamarack::internal {

struct RowTime;

/// Adapts a model row by row, on the calling thread. On a CPU that makes no call to Kokkos, and no allocation.
class Stepper {
 public:
  /// The model holds all its groups, and it and `rows` must outlive this.
  Stepper(const Model& model, const RowPredictor& rows, Index least_capacity);

  /// Times are in the numbers of training, or in seconds since 1970 if that had text. With a `level`, this is that
  /// quantile of the target.
  [[nodiscard]] double predict(Index group, double time, const double* values, std::optional<double> level,
                               double weight) const;

  /// False if the row taught nothing.
  bool update(Index group, double time, const double* values, double target, double weight);

  [[nodiscard]] AdaptiveStates copy_of_states() const { return states_.part({0, states_.groups()}); }

 private:
  [[nodiscard]] RowTime place(const Tracker& tracker, double time) const;
  [[nodiscard]] double weight_or_usual(Index group, double weight) const;

  const Model& model_;
  const RowPredictor& rows_;
  Times clock_;  ///< of the time 0
  Horizon horizon_;
  AdaptiveStates states_;
};

}  // namespace tamarack::internal
