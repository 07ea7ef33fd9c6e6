#pragma once

#include "design/blocks.hpp"
#include "forecast/result_columns.hpp"
#include "forecast/unpredicted.hpp"

namespace tamarack::internal {

/// What history goes on from.
inline Past past_of(const Model& model) { return {model.history, model.fits.usual_step}; }

/// Puts the fitted terms to blocks of the groups that a model holds. It reads each row's inputs as they are, and leaves
/// adaptation, bounds and totals to later stages.
class BlockPredictor {
 public:
  /// `on_link` leaves the prediction and `se` on the linear predictor's scale. Bounds need that.
  BlockPredictor(const ExecutionSpace& space, const Model& model, const ForecastOptions& options, bool on_link);

  [[nodiscard]] const ResultColumns& columns() const { return columns_; }

  /// Of the block's selected rows. `outputs` has a row for each of the columns, in the order of the block's table.
  Unpredicted predict_into(const LoadedBlock& loaded, const Matrix<double>& outputs) {
    return predict(loaded, loaded, loaded.rows.source(), outputs, {});
  }

  /// Of other rows, in new memory and with no counts. With `places`, those rows alone have room, where it says.
  Matrix<double> predict(const LoadedBlock& loaded, const Grouping& rows, const HostArray<Index>& places = {});

 private:
  Unpredicted predict(const LoadedBlock& loaded, const Block& block, const RowSource& source,
                      const Matrix<double>& outputs, const Array<Index>& places);

  ExecutionSpace space_;
  const Model& model_;
  ResultColumns columns_;
  struct OnDevice;
  std::shared_ptr<OnDevice> device_;
};

/// For each group, how many standard deviations an interval that covers this share reaches to each side. NaN where T -
/// edf < 1.
HostArray<double> interval_reaches(const Model& model, double coverage);

}  // namespace tamarack::internal
