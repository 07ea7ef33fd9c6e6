#include "effects/basis.hpp"

#include <algorithm>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "effects/axis_range.hpp"

namespace tamarack::internal {
namespace {

Shape shape_of(const Margin& margin) {
  return std::visit([](const auto& effect) { return effect.shape(); }, margin.effect);
}

void check_facts(const Formula& formula, const std::vector<InputFacts>& facts) {
  if (facts.size() != formula.inputs.size()) throw Error("the levels and periods do not match the formula's inputs");
  for (std::size_t i = 0; i < facts.size(); ++i) {
    const Input& input = formula.inputs[i];
    const bool bad_levels = input.has_levels() && (facts[i].levels.size() < 1 || facts[i].levels.size() > most_columns);
    const bool bad_period = input.kind == Input::Kind::cycle && (facts[i].period <= 0 || !is_finite(facts[i].period));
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

Basis::Basis(Formula formula, std::vector<InputFacts> facts) : formula_(std::move(formula)), facts_(std::move(facts)) {
  check_facts(formula_, facts_);
  for (Margin& margin : formula_.margins) {
    std::visit([&](auto& effect) { effect.bind(facts_[formula_.axes[margin.first_axis].input]); }, margin.effect);
  }
  check_size(formula_);
  for (Index term = 0; term < std::ssize(formula_.terms); ++term) {
    column_offsets_.push_back(column_offsets_.back() + term_shape(term).columns);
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
