#include "terms/basis.hpp"

#include <algorithm>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "terms/axis_range.hpp"

namespace tamarack::internal {
namespace {

Shape shape_of(const Margin& margin) {
  return std::visit([](const auto& effect) { return effect.shape(); }, margin.effect);
}

void check_levels_and_periods(const Formula& formula, const std::vector<LevelsAndPeriod>& levels_and_periods) {
  if (levels_and_periods.size() != formula.inputs.size())
    throw Error("the levels and periods do not match the formula's inputs");
  for (std::size_t i = 0; i < levels_and_periods.size(); ++i) {
    const Input& input = formula.inputs[i];
    const bool bad_levels = input.has_levels() && (levels_and_periods[i].levels.size() < 1 ||
                                                   levels_and_periods[i].levels.size() > most_columns);
    const bool bad_period = input.kind == Input::Kind::cycle &&
                            (levels_and_periods[i].period <= 0 || !is_finite(levels_and_periods[i].period));
    const int own = levels_and_periods[i].own_levels;
    if (own < 0 || own > (input.kind == Input::Kind::level ? levels_and_periods[i].levels.size() : 0))
      throw Error("column " + in_quotes(input.name()) + " has fewer levels than a group is said to have");
    if (bad_levels || bad_period) {
      throw Error("column " + in_quotes(input.name()) + " has no usable " + (bad_levels ? "set of levels" : "period"));
    }
  }
}

}  // namespace

void check_size(const Formula& formula) {
  double total = 1;
  for (const Term& term : formula.terms) {
    double columns = 1;
    for (int margin = term.first_margin; margin < term.first_margin + term.margins; ++margin) {
      columns *= static_cast<double>(std::max<Index>(1, shape_of(formula.margins[margin]).columns));
    }
    total += columns;
    if (total > most_coefficients) {
      reject_formula(formula.text, term.position,
                     "the model is too large: with " + in_quotes(term.label) + " it has " + format_number(total) +
                         " coefficients per group, and the limit is " + std::to_string(most_coefficients));
    }
  }
}

// NOLINTNEXTLINE(misc-no-recursion): a scale has no scale, and a full basis no own levels
Basis::Basis(Formula formula, std::vector<LevelsAndPeriod> levels_and_periods)
    : formula_(std::move(formula)), levels_and_periods_(std::move(levels_and_periods)) {
  check_levels_and_periods(formula_, levels_and_periods_);
  if (formula_.scale) scale_ = std::make_shared<const Basis>(Basis(*formula_.scale, levels_and_periods_));
  if (std::ranges::any_of(levels_and_periods_, [](const LevelsAndPeriod& found) { return found.own_levels > 0; })) {
    std::vector<LevelsAndPeriod> all = levels_and_periods_;
    for (LevelsAndPeriod& found : all) found.own_levels = found.listed_levels = 0;
    full_ = std::make_shared<const Basis>(Basis(formula_, std::move(all)));
  }
  for (Margin& margin : formula_.margins) {
    std::visit([&](auto& effect) { effect.bind(levels_and_periods_[formula_.axes[margin.first_axis].input]); },
               margin.effect);
  }
  for (Axis& axis : formula_.axes) {
    // A period that the data told is right only if they covered all of it.
    const LevelsAndPeriod& found = levels_and_periods_[axis.input];
    if (formula_.rules == 1 || is_missing(found.least)) continue;
    const double step = (1 + 1e-9) * found.period - (found.greatest - found.least);
    axis.least = found.least - step;
    axis.greatest = found.greatest + step;
  }
  check_size(formula_);
  for (int term = 0; term < std::ssize(formula_.terms); ++term) {
    const int first = size();
    const auto count = static_cast<int>(term_shape(term).columns);
    column_offsets_.push_back(first + count);
    for (int i = 0, inner = count; i < formula_.terms[term].margins; ++i) {
      const int margin = formula_.terms[term].first_margin + i;
      const auto own = static_cast<int>(margin_shape(margin).columns);
      inner /= std::max(1, own);
      penalty_blocks_.push_back({margin, term, first, count, own, inner});
    }
  }
  for (const Margin& margin : formula_.margins) {
    const auto store = [&](const auto& effect) {
      state_offsets_.push_back(state_offsets_.back() + effect.state_size());
      constants_offsets_.push_back(std::ssize(constants_));
      const std::vector<double> own = effect.constants();
      constants_.insert(constants_.end(), own.begin(), own.end());
    };
    std::visit(store, margin.effect);
  }
}

Basis Basis::widened() const {
  Formula wide = formula_;
  for (Margin& margin : wide.margins) {
    if (margin.extrapolation != Extrapolation::trend) continue;
    margin.extrapolation = Extrapolation::continued;
    std::get<Spline>(margin.effect).is_wide = true;
  }
  return {std::move(wide), levels_and_periods_};
}

Shape Basis::margin_shape(Index margin) const { return shape_of(formula_.margins[margin]); }

Shape Basis::term_shape(Index term) const {
  const Term& layout = formula_.terms[term];
  Shape shape = margin_shape(layout.first_margin);
  for (int i = 1; i < layout.margins; ++i) shape = kronecker(shape, margin_shape(layout.first_margin + i));
  return shape.columns == 0 ? Shape::dense(0) : shape;
}

bool Basis::penalty_varies(Index margin) const {
  return std::visit([](const auto& effect) { return effect.penalty_varies(); }, formula_.margins[margin].effect);
}

bool Basis::has_quantile_knots(Index margin, const double* state) const {
  const Spline* spline = std::get_if<Spline>(&formula_.margins[margin].effect);
  return spline != nullptr && spline->is_uneven(state + state_offset(margin));
}

PenaltyContext Basis::penalty_context(Index margin, const double* ranges, const double* state) const {
  const Margin& layout = formula_.margins[margin];
  PenaltyContext context{constants_.data() + constants_offset(margin), state + state_offset(margin), {}};
  for (int axis = 0; axis < layout.axes; ++axis) {
    context.half_spans.push_back(AxisRange(formula_.axes[layout.first_axis + axis], ranges).half_span());
  }
  return context;
}

UnitPenalty Basis::penalty(Index margin, const double* ranges, const double* state) const {
  const PenaltyContext context = penalty_context(margin, ranges, state);
  return std::visit([&](const auto& effect) { return effect.penalty(context); }, formula_.margins[margin].effect);
}

}  // namespace tamarack::internal
