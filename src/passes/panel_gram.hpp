#pragma once

#include "core/vendor_blas.hpp"
#include "design/design.hpp"

namespace tamarack::internal {

/// Whether a GPU does better with dense panels of Φ, zeros and all, than with the non-zeros alone. Its vendor's BLAS
/// does hundreds of products in the time of one scattered sum.
inline bool suits_panels(const TileShape& shape) {
  const bool is_cheap = vendor::exists && shape.size <= std::max(512, 8 * shape.slots);
  return team_threads > 1 && (is_cheap || shape.size <= 2 * shape.dense_slots);
}

/// As `accumulate_grams`, in builds with teams. It needs no rows of `grams` past the groups'.
void accumulate_panel_grams(Workers& workers, const Design& design, const Segments& segments,
                            const Matrix<double>& grams);

}  // namespace tamarack::internal
