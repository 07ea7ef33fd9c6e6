#pragma once

#include "forecast/open_rows.hpp"
#include "forecast/result_columns.hpp"

namespace tamarack::internal {

/// What a recursion leaves for each slot, beside the inputs that it fills in.
struct Recursed {
  /// The columns of `values`: what adaptation adds; and the forecast, if it was held. The linear predictor's slope by
  /// each of the `probed` inputs follows.
  enum Part : std::uint8_t { shift, held, slopes };

  HostMatrix<double> values{};
  std::vector<int> probed{};
};

/// Forecasts each series' open rows in time order, so that a lag which reaches among them reads the forecast. Unless
/// the model is linear in it, that is held within the range of the targets. `blends` are those of AdaptedRows, if it
/// adapts.
Recursed recurse(const ExecutionSpace& space, const Model& model, const ForecastOptions& options,
                 const LoadedBlock& block, const Matrix<double>& blends, OpenRows& open);

}  // namespace tamarack::internal
