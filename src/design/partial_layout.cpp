#include "design/partial_layout.hpp"

#include <numeric>

#ifndef TAMARACK_TEAM_WORKERS

namespace tamarack::internal {

InputSet inputs_of(const Layout& layout, int margin) {
  const Margin& own = layout.margins(margin).margin;
  InputSet inputs = 0;
  for (int axis = own.first_axis; axis < own.first_axis + own.axes; ++axis) {
    for (const int input : {layout.axes(axis).input, layout.axes(axis).range_input})
      inputs |= only_input(input) != 0 ? only_input(input) : ~InputSet{0};
  }
  return inputs;
}

InputSet inputs_of(const Layout& layout, const TermLayout& term) {
  InputSet inputs = 0;
  for (const int margin : margins_of(term)) inputs |= inputs_of(layout, margin);
  return inputs;
}

std::vector<int> margins_of(const TermLayout& term) {
  std::vector<int> margins(term.margins);
  std::iota(margins.begin(), margins.end(), term.first_margin);
  return margins;
}

Layout partial_layout(const ExecutionSpace& space, const Layout& whole, const std::vector<std::vector<int>>& terms,
                      bool for_training, int pinned) {
  Layout layout = whole;
  layout.size = 1;
  InputSet read = 0;
  std::vector<MarginLayout> margins;
  std::vector<TermLayout> own_terms;
  for (const std::vector<int>& listed : terms) {
    TermLayout& term = own_terms.emplace_back();
    term.first_margin = static_cast<int>(margins.size());
    for (const int margin : listed) {
      const Shape shape = margins.emplace_back(whole.margins(margin)).shape;
      term.shape = term.margins++ == 0 ? shape : kronecker(term.shape, shape);
      read |= inputs_of(whole, margin);
    }
    if (term.margins == 1 && !term.shape.is_dense()) term.height = margins.back().height;
    term.column = std::exchange(layout.size, layout.size + static_cast<int>(term.shape.columns));
  }
  for (std::size_t i = 0; for_training && i < whole.offsets.size(); ++i) read |= only_input(whole.offsets(i));
  place_terms(own_terms, pinned);
  layout.count_slots(own_terms, pinned);
  layout.unread_inputs = ~read;
  layout.margins = upload(space, "margins", margins);
  layout.terms = upload(space, "terms", own_terms);
  return layout;
}

}  // namespace tamarack::internal

#endif
