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
  bool takes_far_inputs = false;     ///< for drawing one term over a range that another does not have
  Duration horizon{};                ///< how much time those rows may span
  DeviceCopies* copies = nullptr;    ///< of the model's results, kept from one prediction to the next
};

/// What history goes on from.
inline Past past_of(const Model& model) { return {model.history, model.fits.usual_step}; }

/// `prediction`; on request `intercept` and a `term:LABEL` for each term; and on request `se`, `lower` and `upper`.
std::vector<std::string> result_names(const Model& model, const ForecastOptions& options);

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
  Index results_;
  Unpredicted unpredicted_;
  struct OnDevice;
  std::shared_ptr<OnDevice> device_;
};

/// Throws a UsageError unless the model can give prediction intervals that cover this share of new rows.
void check_interval(const Model& model, double coverage);

/// For each group, how many standard deviations such an interval reaches to each side. NaN where T - edf < 1.
HostArray<double> interval_reaches(const Model& model, double coverage);

}  // namespace tamarack::internal
