#pragma once

#include <tamarack/evaluate.hpp>

#include "forecast/forecaster.hpp"
#include "store/model_file.hpp"

namespace tamarack::internal {

/// What its forecaster must give: an interval if the model has one, and what adaptation adds.
ForecastOptions options_to_report(const Model& model);

/// One HTML page, on the root. `forecaster` is null where there is no data. Every rank takes part.
std::string report_page(const ModelFile& file, Forecaster* forecaster, const std::optional<std::string>& only,
                        const Communicator& ranks, Outcome& outcome);

}  // namespace tamarack::internal
