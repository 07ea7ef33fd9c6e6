#include "terms/formula.hpp"

#include <algorithm>
#include <map>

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
  std::optional<double> ap;
  std::optional<Extrapolation> extrapolation;

  [[nodiscard]] Shared with(Parameters& own) const {
    const auto own_ap = own.number("ap", -widest_ap, widest_ap);
    const auto mode = own.choice<Extrapolation>("extrapolate", {"continue", "constant", "linear", "saturation"});
    const Shared both{own_ap ? *own_ap + ap.value_or(0) : ap, mode ? mode : extrapolation};
    if (std::abs(both.ap.value_or(0)) > widest_ap) {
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

std::string add_effect(Formula& formula, const Expression& call, const Shared& inherited) {
  if (formula.margins.size() == most_margins) {
    reject_formula(formula.text, call.position, "the formula has more than " + counted(most_margins, "term"));
  }
  const int first_axis = static_cast<int>(formula.axes.size());
  Declaration term(formula.text, call, formula.inputs, formula.axes);
  term.rules = formula.rules;
  const AnyEffect effect = Catalogue<AnyEffect>::make(term);
  term.read_ranges();
  const Shared shared = inherited.with(term);
  term.reject_unknown();

  const int axes = static_cast<int>(formula.axes.size()) - first_axis;
  for (int axis = first_axis; axis < first_axis + axes; ++axis) {
    const Variable& variable = formula.inputs[formula.axes[axis].input].variable;
    if (variable.column == formula.target && !variable.is_lagged()) {
      reject_formula(formula.text, call.position,
                     "the target " + in_quotes(formula.target) + " cannot be its own input, other than through lag()");
    }
  }
  formula.margins.push_back({effect, shared.extrapolation.value_or(term.extrapolation), first_axis, axes});
  formula.stated_ap.push_back(shared.ap);
  return call.name + "(" + term.variable().label() + ")";
}

/// Adds a term's margins, and returns its label.
// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth
std::string add_margins(Formula& formula, const Expression& call, const Shared& inherited) {
  reject_unknown_term(formula.text, call);
  if (call.name != "te") return add_effect(formula, call, inherited);

  Parameters own(formula.text, call);
  const Shared shared = inherited.with(own);
  own.reject_unknown();
  if (call.operands.size() < 2) own.reject("", "te() needs two or more terms, as in te(s(x), s(z))");
  std::string label;
  for (const Expression& operand : call.operands) {
    label += (label.empty() ? "te(" : ",") + add_margins(formula, operand, shared);
  }
  return label + ")";
}

}  // namespace

Formula Formula::parse(const std::string& text, const FitOptions& options) {
  const Syntax syntax = parse_syntax(text);
  Formula formula;
  formula.text = text;
  formula.target = syntax.target;
  formula.rules = static_cast<int>(std::clamp<Index>(options.rules, 1, 2));
  std::map<std::string, int> uses;
  for (const Expression& call : syntax.terms) {
    if (!call.is_call && call.name == "1") continue;  // the intercept, which every model has
    const int first = static_cast<int>(formula.margins.size());
    std::string label = add_margins(formula, call, {});
    if (const int use = ++uses[label]; use > 1) label += "#" + std::to_string(use);
    formula.terms.push_back({label, first, static_cast<int>(formula.margins.size()) - first, call.position});
  }
  check_size(formula);
  return formula;
}

}  // namespace tamarack::internal
