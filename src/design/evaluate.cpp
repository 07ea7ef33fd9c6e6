#include "design/evaluate.hpp"

#include "design/term_evaluator.hpp"

namespace tamarack::internal {

#ifndef TAMARACK_TEAM_WORKERS
void evaluate_terms(const Worker& worker, const Layout& layout, const Tile& tile, GroupFrame frame, int rows) {
  TermEvaluator{worker, layout, tile, frame, rows}.evaluate_terms();
}
#endif

}  // namespace tamarack::internal
