#include "terms/formula.hpp"

#include <algorithm>
#include <map>
#include <span>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "terms/basis.hpp"

namespace tamarack::internal {
namespace {

constexpr std::size_t most_margins = 10'000;

template <class Variant>
struct Catalogue;

template <class... Effects>
struct Catalogue<std::variant<Effects...>> {
  static std::vector<std::string> names() { return {Effects::name..., "te"}; }

  static AnyEffect make(Declaration& term) {
    if (term.call().name == Spline::name && read_cyclic(term)) return CyclicSpline(term);
    const std::map<std::string, AnyEffect (*)(Declaration&)> makers{
        {Effects::name, [](Declaration& declared) { return AnyEffect(Effects(declared)); }}...};
    return makers.at(term.call().name)(term);
  }
};

/// What every term takes, and what a `te` hands down to its margins.
struct Shared {
  StatedPenalty penalty;
  std::optional<Extrapolation> extrapolation;

  [[nodiscard]] Shared with(Parameters& own) const {
    Shared both = *this;
    if (lower_case(own.text("ap").value_or("")) == "auto") {
      both.penalty = {std::nullopt, true};
    } else if (const auto ap = own.number("ap", -widest_ap, widest_ap)) {
      both.penalty = {*ap + penalty.ap.value_or(0)};
    }
    if (const auto mode =
            own.choice<Extrapolation>("extrapolate", {"continue", "constant", "trend", "linear", "saturation"}))
      both.extrapolation = mode;
    if (std::abs(both.penalty.ap.value_or(0)) > widest_ap) {
      own.reject("ap", "with the ap of te(), this is further than " + format_number(widest_ap) + " from 0");
    }
    return both;
  }
};

void reject_unknown_term(const std::string& text, const Expression& call) {
  if (!call.is_call) {
    reject_formula(text, call.position,
                   in_quotes(call.name) + " is not a term; write l(...), s(...) or c(...) around it");
  }
  const auto names = Catalogue<NamedEffects<>>::names();
  if (std::ranges::find(names, call.name) == names.end()) {
    reject_formula(text, call.position, "unknown term " + in_quotes(call.name) + suggest(call.name, names));
  }
}

bool counts_time(const Variable& variable, const std::string& time) {
  const std::optional<Step> last = variable.last_change();
  return last ? last->kind == Step::Kind::year : variable.column == time && variable.steps.empty();
}

/// Defaults that depend on the rules, or on more than the effect.
void complete_spline(Spline& spline, Declaration& term, const Formula& formula, const std::string& time) {
  const Axis& axis = formula.axes.back();
  const bool is_bounded = !is_missing(axis.min) || !is_missing(axis.max);
  if (spline.knots == Spline::Knots::automatic && (is_bounded || (formula.rules == 1 && !term.text("knots"))))
    spline.knots = Spline::Knots::even;
  // The slope of its trend is less steep than that at the end of a convex curve.
  if (formula.rules > 1 && counts_time(term.variable(), time) && spline.constraint.order < 2)
    term.extrapolation = Extrapolation::trend;
}

/// A shape must hold past the edges too.
void check_extrapolation(const Spline& spline, const Declaration& term, Extrapolation extrapolation) {
  if (spline.constraint.order == 2 && extrapolation != Extrapolation::linear)
    term.reject("shape", "only extrapolate='linear' keeps this shape beyond the range");
  if (spline.constraint.order == 1 && extrapolation == Extrapolation::continued)
    term.reject("shape", "extrapolate='continue' does not keep a shape beyond the range");
}

bool is_never_negative(const Margin& margin) {
  if (const Category* category = std::get_if<Category>(&margin.effect)) return category->height() > 0;
  return std::holds_alternative<CyclicSpline>(margin.effect) ||
         (std::holds_alternative<Spline>(margin.effect) && margin.extrapolation == Extrapolation::constant);
}

/// A tensor is a mix of curves with a margin's shape. It has that shape if no weight in the mix can be negative.
void check_shapes(const Formula& formula, const Term& term) {
  const auto own = std::span(formula.margins).subspan(term.first_margin, term.margins).subspan(term.has_by ? 1 : 0);
  const auto shaped = std::ranges::count_if(own, [](const Margin& margin) { return margin.has_shape(); });
  for (const Margin& margin : own) {
    if (shaped == (margin.has_shape() ? 1 : 0) || is_never_negative(margin)) continue;
    reject_formula(formula.text, term.position,
                   "in te(), a shape= holds everywhere only if each other margin is c(), a cyclic s(), or an s() with "
                   "extrapolate='constant'");
  }
}

void limit_axis(Axis& axis, const Formula& formula, const Margin& margin, bool is_stated) {
  constexpr double most_ranges = 10;
  axis.has_trend = margin.extrapolation == Extrapolation::trend;
  axis.is_counted =
      formula.rules > 1 && (axis.scale == Axis::Scale::unit || std::holds_alternative<Multiplier>(margin.effect));
  if (axis.is_counted && !is_stated && is_missing(axis.min) && is_missing(axis.max)) axis.reach = most_ranges;
}

void reject_own_target(const Formula& formula, int input, std::size_t position) {
  const Variable& variable = formula.inputs[input].variable;
  if (variable.column != formula.target || variable.is_lagged()) return;
  reject_formula(formula.text, position,
                 "the target " + in_quotes(formula.target) + " cannot be its own input, other than through lag()");
}

void add_offset(Formula& formula, const Expression& call) {
  std::vector<Axis> axes;
  Declaration term(formula.text, call, formula.inputs, axes);
  term.take_number();
  term.reject_unknown();
  reject_own_target(formula, formula.offsets.emplace_back(axes[0].input), call.position);
}

/// Its axes are the formula's last.
void add_margin(Formula& formula, std::size_t position, const AnyEffect& effect, Extrapolation extrapolation,
                const Shared& shared) {
  if (formula.margins.size() == most_margins) {
    reject_formula(formula.text, position, "the formula has more than " + counted(most_margins, "term"));
  }
  const int first_axis = formula.margins.empty() ? 0 : formula.margins.back().first_axis + formula.margins.back().axes;
  const Margin margin{effect, extrapolation, first_axis, static_cast<int>(formula.axes.size()) - first_axis};
  for (Axis& axis : std::span(formula.axes).subspan(first_axis)) {
    limit_axis(axis, formula, margin, shared.extrapolation.has_value());
    reject_own_target(formula, axis.input, position);
  }
  formula.margins.push_back(margin);
  formula.penalties.push_back(shared.penalty);
}

/// Adds the margin that a term's `by=` makes, and returns how a label shows it; nothing if it has none.
std::string add_by(Formula& formula, const Expression& call) {
  Parameters own(formula.text, call);
  const std::optional<Expression> by = own.expression("by");
  if (!by) return "";
  const bool has_levels = by->is_call && by->name == Category::name;
  if (by->is_call && !has_levels && std::ranges::count(Catalogue<NamedEffects<>>::names(), by->name) > 0)
    own.reject("by", "by= takes an input, or c() of one; te() multiplies two terms");
  const Expression margin = has_levels ? *by : Expression{"by", true, {*by}, {}, by->position};
  for (const Keyword& keyword : margin.keywords) {
    if (keyword.name != "levels" && keyword.name != "n_cat")
      reject_formula(formula.text, keyword.position, "in by=, c() takes only levels and n_cat");
  }
  Declaration term(formula.text, margin, formula.inputs, formula.axes);
  add_margin(formula, by->position, has_levels ? AnyEffect(Category(term, true)) : AnyEffect(Multiplier(term)),
             Extrapolation::continued, {{0.0}, Shared().with(own).extrapolation});
  return has_levels ? ",by=c(" + term.variable().label() + ")" : ",by=" + term.variable().label();
}

/// `add_by` has read that of a whole term.
void pass_over_by(Parameters& own, bool is_margin) {
  if (own.text("by") && is_margin) own.reject("by", "by= multiplies a whole term, so it goes on the outer te()");
}

std::string add_effect(Formula& formula, const Expression& call, const Shared& inherited, const std::string& time,
                       bool is_margin) {
  Declaration term(formula.text, call, formula.inputs, formula.axes);
  term.rules = formula.rules;
  AnyEffect effect = Catalogue<NamedEffects<>>::make(term);
  term.read_ranges();
  Shared shared = inherited.with(term);
  pass_over_by(term, is_margin);
  term.reject_unknown();
  if (Spline* spline = std::get_if<Spline>(&effect)) {
    complete_spline(*spline, term, formula, time);
    check_extrapolation(*spline, term, shared.extrapolation.value_or(term.extrapolation));
  } else if (shared.extrapolation == Extrapolation::trend) {
    if (term.text("extrapolate")) term.reject("extrapolate", "only s() has extrapolate='trend', and not a cyclic one");
    shared.extrapolation.reset();
  }
  add_margin(formula, call.position, effect, shared.extrapolation.value_or(term.extrapolation), shared);
  return call.name + "(" + term.variable().label() + ")";
}

/// Adds a term's own margins, and returns their label.
// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth
std::string add_margins(Formula& formula, const Expression& call, const Shared& inherited, const std::string& time,
                        bool is_margin) {
  reject_unknown_term(formula.text, call);
  if (call.name != "te") return add_effect(formula, call, inherited, time, is_margin);

  Parameters own(formula.text, call);
  const Shared shared = inherited.with(own);
  pass_over_by(own, is_margin);
  own.reject_unknown();
  if (call.operands.size() < 2) own.reject("", "te() needs two or more terms, as in te(s(x), s(z))");
  std::string label;
  for (const Expression& operand : call.operands) {
    label += (label.empty() ? "te(" : ",") + add_margins(formula, operand, shared, time, true);
  }
  return label + ")";
}

void add_terms(Formula& formula, const std::vector<Expression>& calls, const std::string& time) {
  std::map<std::string, int> uses;
  for (const Expression& call : calls) {
    if (!call.is_call && call.name == "1") continue;  // the intercept, which every model has
    if (call.is_call && call.name == "offset") {
      add_offset(formula, call);
      continue;
    }
    const int first = static_cast<int>(formula.margins.size());
    const std::string by = add_by(formula, call);
    std::string label = add_margins(formula, call, {}, time, false);
    label.insert(label.size() - 1, by);
    if (call.name == Linear::name && formula.rules > 1) formula.penalties.back().is_line = true;
    if (const int use = ++uses[label]; use > 1) label += "#" + std::to_string(use);
    formula.terms.push_back(
        {label, first, static_cast<int>(formula.margins.size()) - first, call.position, !by.empty()});
    check_shapes(formula, formula.terms.back());
  }
  check_size(formula);
}

Transform transform_of(const Syntax& syntax) {
  if (syntax.transform.empty()) return Transform::none;
  if (syntax.transform != "log" && syntax.transform != "log1p")
    reject_formula(syntax.text, 0, "a target is a column, log(column) or log1p(column)");
  return syntax.transform == "log" ? Transform::log : Transform::log1p;
}

/// Squared residuals have a gamma distribution, whose mean is σ².
void add_scale(Formula& formula, const FitOptions& options) {
  if (formula.family.reweights() || !formula.family.is_linear()) {
    throw UsageError("--scale is for the family gaussian, with no log() around the target");
  }
  const std::string_view terms = trim(options.scale);
  const Syntax syntax = parse_syntax((terms.starts_with('~') ? "sigma " : "sigma ~ ") + std::string(terms));
  Formula scale;
  scale.text = syntax.text;
  scale.target = formula.target;
  scale.rules = formula.rules;
  scale.inputs = formula.inputs;
  scale.family = Family::parse("gamma", Transform::none);
  add_terms(scale, syntax.terms, options.time);
  if (!scale.offsets.empty()) throw UsageError("--scale takes no offset()");
  formula.inputs = scale.inputs;
  formula.scale = std::make_shared<const Formula>(std::move(scale));
}

}  // namespace

Formula Formula::parse(const std::string& text, const FitOptions& options) {
  const Syntax syntax = parse_syntax(text);
  Formula formula;
  formula.text = text;
  formula.target = syntax.target;
  formula.rules = static_cast<int>(std::clamp<Index>(options.rules, 1, 3));
  formula.adapts = options.adapt;
  formula.family = Family::parse(options.family, transform_of(syntax));
  add_terms(formula, syntax.terms, options.time);
  if (!options.scale.empty()) add_scale(formula, options);
  return formula;
}

}  // namespace tamarack::internal
