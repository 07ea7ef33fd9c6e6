#include "terms/formula.hpp"

#include <algorithm>
#include <map>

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
  const auto names = Catalogue<AnyEffect>::names();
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
  if (formula.rules > 1 && counts_time(term.variable(), time)) term.extrapolation = Extrapolation::trend;
}

void limit_axis(Axis& axis, const Formula& formula, Extrapolation extrapolation, bool is_stated) {
  constexpr double most_ranges = 10;
  axis.has_trend = extrapolation == Extrapolation::trend;
  axis.is_counted = formula.rules > 1 && axis.scale == Axis::Scale::unit;
  if (axis.is_counted && !is_stated && is_missing(axis.min) && is_missing(axis.max)) axis.reach = most_ranges;
}

void reject_own_target(const Formula& formula, int input, const Expression& call) {
  const Variable& variable = formula.inputs[input].variable;
  if (variable.column != formula.target || variable.is_lagged()) return;
  reject_formula(formula.text, call.position,
                 "the target " + in_quotes(formula.target) + " cannot be its own input, other than through lag()");
}

void add_offset(Formula& formula, const Expression& call) {
  std::vector<Axis> axes;
  Declaration term(formula.text, call, formula.inputs, axes);
  term.take_number();
  term.reject_unknown();
  reject_own_target(formula, formula.offsets.emplace_back(axes[0].input), call);
}

std::string add_effect(Formula& formula, const Expression& call, const Shared& inherited, const std::string& time) {
  if (formula.margins.size() == most_margins) {
    reject_formula(formula.text, call.position, "the formula has more than " + counted(most_margins, "term"));
  }
  const int first_axis = static_cast<int>(formula.axes.size());
  Declaration term(formula.text, call, formula.inputs, formula.axes);
  term.rules = formula.rules;
  AnyEffect effect = Catalogue<AnyEffect>::make(term);
  term.read_ranges();
  Shared shared = inherited.with(term);
  term.reject_unknown();
  if (Spline* spline = std::get_if<Spline>(&effect)) {
    complete_spline(*spline, term, formula, time);
  } else if (shared.extrapolation == Extrapolation::trend) {
    if (term.text("extrapolate")) term.reject("extrapolate", "only s() has extrapolate='trend'");
    shared.extrapolation.reset();
  }
  const Extrapolation extrapolation = shared.extrapolation.value_or(term.extrapolation);

  const int axes = static_cast<int>(formula.axes.size()) - first_axis;
  for (int axis = first_axis; axis < first_axis + axes; ++axis) {
    limit_axis(formula.axes[axis], formula, extrapolation, shared.extrapolation.has_value());
    reject_own_target(formula, formula.axes[axis].input, call);
  }
  formula.margins.push_back({effect, extrapolation, first_axis, axes});
  formula.penalties.push_back(shared.penalty);
  return call.name + "(" + term.variable().label() + ")";
}

/// Adds a term's margins, and returns its label.
// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth
std::string add_margins(Formula& formula, const Expression& call, const Shared& inherited, const std::string& time) {
  reject_unknown_term(formula.text, call);
  if (call.name != "te") return add_effect(formula, call, inherited, time);

  Parameters own(formula.text, call);
  const Shared shared = inherited.with(own);
  own.reject_unknown();
  if (call.operands.size() < 2) own.reject("", "te() needs two or more terms, as in te(s(x), s(z))");
  std::string label;
  for (const Expression& operand : call.operands) {
    label += (label.empty() ? "te(" : ",") + add_margins(formula, operand, shared, time);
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
    std::string label = add_margins(formula, call, {}, time);
    if (call.name == Linear::name && formula.rules > 1) formula.penalties.back().is_line = true;
    if (const int use = ++uses[label]; use > 1) label += "#" + std::to_string(use);
    formula.terms.push_back({label, first, static_cast<int>(formula.margins.size()) - first, call.position});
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
  formula.rules = static_cast<int>(std::clamp<Index>(options.rules, 1, 2));
  formula.family = Family::parse(options.family, transform_of(syntax));
  add_terms(formula, syntax.terms, options.time);
  if (!options.scale.empty()) add_scale(formula, options);
  return formula;
}

}  // namespace tamarack::internal
