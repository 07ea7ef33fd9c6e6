#pragma once

#include "design/design.hpp"

namespace tamarack::internal {

/// Whether a GPU does better with whole panels of Φ and its BLAS than with a team for each segment.
bool suits_wide_grams(const Layout& layout);

/// As `accumulate_grams`, a group at a time on the whole device.
void accumulate_wide_grams(Workers& workers, const Design& design, const Segments& segments,
                           const Matrix<double>& grams);

}  // namespace tamarack::internal
