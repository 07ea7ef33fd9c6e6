#include "design/evaluate.hpp"

#include "design/term_evaluator.hpp"
#include "design/working_rows.hpp"

namespace tamarack::internal {

#ifndef TAMARACK_TEAM_WORKERS
void evaluate_terms(const Worker& worker, const Layout& layout, const Tile& tile, GroupFrame frame, int rows) {
  TermEvaluator{worker, layout, tile, frame, rows}.evaluate_terms();
}

void reweight_rows(const Worker& worker, const Layout& layout, const Tile& tile, Iterate iterate, int rows,
                   double scale, bool uses_expected) {
  WorkingRows{worker, layout, tile, iterate, rows}.replace(scale, uses_expected);
}
#endif

}  // namespace tamarack::internal
