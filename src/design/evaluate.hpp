#pragma once

#include "design/tile.hpp"

#ifdef TAMARACK_TEAM_WORKERS
#include "design/term_evaluator.hpp"
#endif

namespace tamarack::internal {

// Fills a tile's non-zeros from its inputs, for `rows` padded to whole lanes. A CPU build compiles the effects once;
// device code must see them in every kernel.
#ifdef TAMARACK_TEAM_WORKERS
KOKKOS_INLINE_FUNCTION void evaluate_terms(const Worker& worker, const Layout& layout, const Tile& tile,
                                           GroupFrame frame, int rows) {
  TermEvaluator{worker, layout, tile, frame, rows}.evaluate_terms();
}
#else
void evaluate_terms(const Worker& worker, const Layout& layout, const Tile& tile, GroupFrame frame, int rows);
#endif

}  // namespace tamarack::internal
