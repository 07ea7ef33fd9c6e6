#pragma once

#include "core/device_copies.hpp"
#include "design/blocks.hpp"
#include "forecast/unpredicted.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

struct ForecastOptions {
  bool with_terms = false;
  std::optional<double> interval{};  ///< the share of new rows that it covers
  RowSelector selector{};            ///< other rows get NaN
  bool hides_targets = false;        ///< of the selected rows, so that lags among them read forecasts
  Duration horizon{};                ///< how much time those rows may span
  DeviceCopies* copies = nullptr;    ///< of the model's results, kept from one prediction to the next
  std::vector<double> quantiles{};   ///< of new rows

  [[nodiscard]] bool needs_covariance() const { return interval || !quantiles.empty(); }
};

/// What history goes on from.
inline Past past_of(const Model& model) { return {model.history, model.fits.usual_step}; }

/// The columns of a forecast, and the places of those that it may lack, which are otherwise -1. The first is
/// `prediction`. With terms, `intercept` and a `term:LABEL` for each term follow it.
struct ResultColumns {
  ResultColumns(const Model& model, const ForecastOptions& options);

  std::vector<std::string> names;
  int offset = -1;
  int link = -1;  ///< the sum of the terms, where that is not the prediction
  int se = -1;
  int sigma = -1;   ///< from `--scale`
  int bounds = -1;  ///< `lower` and `upper` if there is an interval, and then each quantile
};

inline std::vector<std::string> result_names(const Model& model, const ForecastOptions& options) {
  return ResultColumns(model, options).names;
}

/// Predicts blocks of the groups that a model holds.
class BlockPredictor {
 public:
  BlockPredictor(const ExecutionSpace& space, const Model& model, const ForecastOptions& options);

  /// A block's inputs, with the model's levels.
  [[nodiscard]] LoadedBlock load(InputBlock block) const;

  /// A row for each of `result_names`, in the order of the block's table.
  HostMatrix<double> predict(const LoadedBlock& loaded);

  /// The same, in the caller's memory.
  void predict_into(const LoadedBlock& loaded, const Matrix<double>& outputs);

  /// So far.
  [[nodiscard]] const Unpredicted& unpredicted() const { return unpredicted_; }

 private:
  ExecutionSpace space_;
  const Model& model_;
  ResultColumns columns_;
  std::vector<double> levels_;  ///< of the bounds
  Unpredicted unpredicted_;
  struct OnDevice;
  std::shared_ptr<OnDevice> device_;
};

/// Throws a UsageError unless the model can give the interval and the quantiles.
void check_bounds(const Model& model, const ForecastOptions& options);

/// For each group, how many standard deviations an interval that covers this share reaches to each side. NaN where T -
/// edf < 1.
HostArray<double> interval_reaches(const Model& model, double coverage);

}  // namespace tamarack::internal
