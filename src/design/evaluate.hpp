#pragma once

#include "design/iterate.hpp"
#include "design/tile.hpp"

#ifdef TAMARACK_TEAM_WORKERS
#include "design/term_evaluator.hpp"
#include "design/working_rows.hpp"
#endif

namespace tamarack::internal {

// These run TermEvaluator and WorkingRows, for `rows` padded to whole lanes. A CPU build compiles the effects and the
// families once; device code must see them in every kernel.
#ifdef TAMARACK_TEAM_WORKERS
KOKKOS_INLINE_FUNCTION void evaluate_terms(const Worker& worker, const Layout& layout, const Tile& tile,
                                           GroupFrame frame, int rows) {
  TermEvaluator{worker, layout, tile, frame, rows}.evaluate_terms();
}

KOKKOS_INLINE_FUNCTION void reweight_rows(const Worker& worker, const Layout& layout, const Tile& tile, Iterate iterate,
                                          int rows, double scale, bool uses_expected) {
  WorkingRows{worker, layout, tile, iterate, rows}.replace(scale, uses_expected);
}
#else
void evaluate_terms(const Worker& worker, const Layout& layout, const Tile& tile, GroupFrame frame, int rows);
void reweight_rows(const Worker& worker, const Layout& layout, const Tile& tile, Iterate iterate, int rows,
                   double scale, bool uses_expected);
#endif

}  // namespace tamarack::internal
