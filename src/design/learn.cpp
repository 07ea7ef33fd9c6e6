#include "design/learn.hpp"

#include "effects/axis_range.hpp"

namespace tamarack {
namespace {

GroupSample sample_of(const Basis& basis, Index margin_index, const Rows& rows, const std::vector<Index>& usable,
                      const double* ranges) {
  const Margin& margin = basis.formula().margins[margin_index];
  const double edge = margin.extrapolation == Extrapolation::continued ? infinity : 1;
  GroupSample sample{std::ssize(usable), {}, {}, basis.constants().data() + basis.constants_offset(margin_index)};
  for (int i = 0; i < margin.axes; ++i) {
    const Axis& axis = basis.formula().axes[margin.first_axis + i];
    const AxisRange range(axis, ranges);
    auto& x = sample.x.emplace_back(usable.size());
    auto& u = sample.u.emplace_back(usable.size());
    rows.input(axis.input).view().visit([&](const auto* values) {
      for (std::size_t row = 0; row < usable.size(); ++row) x[row] = static_cast<double>(values[usable[row]]);
    });
    if (range.half_span() == 0) continue;
    for (std::size_t row = 0; row < usable.size(); ++row) u[row] = clamped(range.to_unit(x[row]), -edge, edge);
  }
  return sample;
}

}  // namespace

void learn_state(const Basis& basis, const Rows& rows, const Grouping& grouping, const std::vector<Span>& positions,
                 const Survey& survey, const HostMatrix<double>& state) {
  if (basis.state_size() == 0) return;
  for_host_items("learn", std::ssize(positions), [&](Index group) {
    std::vector<Index> usable;
    for (Index position = positions[group].begin; position < positions[group].end; ++position) {
      if (survey.usable(grouping.row(position)) != 0) usable.push_back(grouping.row(position));
    }
    for (Index margin = 0; !usable.empty() && margin < std::ssize(basis.formula().margins); ++margin) {
      if (basis.state_offset(margin) == basis.state_offset(margin + 1)) continue;
      const GroupSample sample = sample_of(basis, margin, rows, usable, row_of(survey.ranges, group));
      double* own = row_of(state, group) + basis.state_offset(margin);
      std::visit([&](const auto& effect) { effect.learn(sample, own); }, basis.formula().margins[margin].effect);
    }
  });
}

}  // namespace tamarack
