#include "passes/gram_sums.hpp"

namespace tamarack::internal {

void GramSums::add(Workers& workers, const Basis& basis, const Design& design, const Segments& segments,
                   const Matrix<double>& grams) {
  if (segments.size() == 0) return;
  if (!order_) order_.emplace(workers.space(), lay_out_terms(basis), design.layout);
#ifndef TAMARACK_TEAM_WORKERS
  const Segment longest = std::ranges::max(segments.all(), {}, [](const Segment& own) { return own.positions.size(); });
  if (const Index rows = std::min(longest.positions.size(), CellPlan::most_rows); rows > 2 * planned_rows_) {
    cells_ = plan_cells(workers.space(), design, longest);
    planned_rows_ = rows;
  }
  if (cells_) return accumulate_cell_grams(workers, design, *order_, *cells_, segments, grams);
#endif
  accumulate_grams(workers, design, *order_, segments, grams);
}

void GramSums::add_sharing(Workers& workers, const Basis& basis, const Design& design, [[maybe_unused]] Index block,
                           const Segments& segments, const Matrix<double>& grams) {
#ifndef TAMARACK_TEAM_WORKERS
  const auto add_alone = [&](const Segments& own, const Matrix<double>& sums) {
    add(workers, basis, design, own, sums);
  };
  const std::vector<bool> is_done = shared_.add(workers, design, block, segments, grams, add_alone);
  if (std::ranges::count(is_done, true) > 0) return add_alone(segments.without(workers.space(), is_done), grams);
#endif
  add(workers, basis, design, segments, grams);
}

}  // namespace tamarack::internal
