// The few rows of a table that a report draws, whatever its size. Every rank takes part.
#pragma once

#include "evaluate/scores.hpp"
#include "report/charts.hpp"

namespace tamarack::internal {

/// No chart is made from more rows.
inline constexpr Index most_drawn_rows = 20'000;

/// Scores all rows, and returns a sample of them that depends on their places in the table alone.
FittedRows score_and_sample(Forecaster& forecaster, const std::string& target, Scores& scores);

/// The latest rows of each of these groups, in order of time, or of the table if there is none.
std::vector<FittedRows> latest_rows(Forecaster& forecaster, const std::string& target,
                                    const std::vector<Index>& groups);

}  // namespace tamarack::internal
