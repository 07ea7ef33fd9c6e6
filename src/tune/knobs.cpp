#include "tune/knobs.hpp"

namespace tamarack::internal {

std::vector<Knob> find_knobs(const Basis& basis, const std::optional<double>& ap) {
  const Formula& formula = basis.formula();
  std::vector<Knob> knobs;
  for (int index = 0; !ap && index < std::ssize(formula.terms); ++index) {
    const Term& term = formula.terms[index];
    Index inner = basis.columns(index).size();
    for (int margin = term.first_margin; margin < term.first_margin + term.margins; ++margin) {
      inner /= std::max<Index>(1, basis.margin_shape(margin).columns);
      if (!formula.stated_ap[margin]) knobs.push_back({margin, index, static_cast<int>(inner)});
    }
  }
  return knobs;
}

}  // namespace tamarack::internal
