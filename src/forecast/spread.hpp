// How errors spread through a recursion, to first order.
//
// Each open row brings a new error of its own. A value's error is a sum of those, whose weights it keeps in lanes, so
// its variance is their sum of squares. The first 256 of a series have a lane each, which is exact. Later ones share
// the lanes with random signs, so time and memory stay linear; only if errors last that long is a width some 5% off.
// One more lane has the fit's own error, which is the same at each step and so adds up in full.
#pragma once

#include "forecast/recursion.hpp"

namespace tamarack::internal {

/// Of an open row, on the linear predictor's scale.
struct RowDoubt {
  double noise = 0;
  double se = 0;           ///< given its inputs
  double slope = 0;        ///< of the mean, by the linear predictor
  double correlation = 0;  ///< of its error with that of its group's row before
  double drift = 0;        ///< what the age of an adaptive state adds to that error
};

/// Adds to each slot's `se` what its forecast inputs bring. It goes on from `before`, and gives the `handed` slots'
/// lanes to the rows of `after`, which are theirs.
void spread_errors(const OpenRows& open, const Recursed& recursed, Index first_series, const Trail& before,
                   const std::vector<Index>& handed, Trail& after, std::vector<RowDoubt>& doubts);

}  // namespace tamarack::internal
