// Which penalties a fit tunes, and what the others are.
#pragma once

#include "model/options.hpp"
#include "passes/group_statistics.hpp"

namespace tamarack::internal {

/// The blocks whose λ is a smoothing parameter, in a group that has few rows or in one that has enough.
std::vector<PenaltyBlock> tuned_blocks(const Basis& basis, const FitOptions& options, bool has_few_rows);

/// With fewer rows than this, unshrunk lines would follow the noise. It is 0 if there are none.
Index rows_for_free_lines(const Basis& basis, const FitOptions& options);

/// Writes a group's `ap` for each margin: stated, a line's faint ridge, or NaN.
void write_untuned_ap(const Formula& formula, const FitOptions& options, const GroupStatistics& statistics, Index group,
                      double* ap);

}  // namespace tamarack::internal
