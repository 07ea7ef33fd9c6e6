#include "formula/variable.hpp"

#include <algorithm>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "formula/parameters.hpp"

namespace tamarack::internal {
namespace {

/// In the order of Step::Kind.
std::vector<std::string> function_names() {
  return {"hour", "weekday", "yearday", "month", "year", "log", "lag", "ewm"};
}

bool calls_a_function(std::string_view text) {
  const std::size_t bracket = text.find('(');
  return bracket != std::string_view::npos && std::ranges::count(function_names(), trim(text.substr(0, bracket))) > 0;
}

bool changes_values(const Step& step) { return step.kind != Step::Kind::lag; }

/// Reads `by`, `alpha` or `halflife`, given by place or by name, and returns how a label shows it.
std::string read_argument(const std::string& formula, Expression call, Step& step) {
  const bool is_lag = step.kind == Step::Kind::lag;
  const std::string name = is_lag ? "by" : "halflife";
  if (call.operands.size() == 2 && !call.operands[1].is_call) {
    const Expression& value = call.operands[1];
    const bool is_rate = !is_lag && parse_number(value.name).has_value();
    call.keywords.push_back({is_rate ? "alpha" : name, value.name, true, value.position, value.position});
  }
  Parameters parameters(formula, call);
  const std::optional<std::string> text = parameters.text(name);
  const std::optional<double> alpha = is_lag ? std::nullopt : parameters.number("alpha");
  parameters.reject_unknown();
  if (alpha && text) parameters.reject(name, "ewm() takes a rate or a half-life, not both");
  if (alpha) {
    step.alpha = *alpha;
    if (step.alpha <= 0 || step.alpha > 1) parameters.reject("alpha", "alpha must be above 0, and at most 1");
    return format_number(step.alpha);
  }
  if (!text) {
    parameters.reject("", is_lag ? "lag() needs a time, as in lag(x, '1d')"
                                 : "ewm() needs a rate or a half-life, as in ewm(x, 0.1) or ewm(x, '6h')");
  }
  try {
    step.by = Duration::parse(*text);
  } catch (const UsageError& error) {
    parameters.reject(name, error.what());
  }
  if (step.by.unit != Duration::Unit::own) return "'" + *text + "'";
  return (is_lag ? "" : name + "=") + format_number(step.by.amount);
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth
Variable Variable::of(const std::string& formula, const Expression& expression) {
  if (!expression.is_call) return {expression.name};
  const std::vector<std::string> names = function_names();
  const auto name = std::ranges::find(names, expression.name);
  if (name == names.end()) {
    reject_formula(formula, expression.position,
                   "unknown function " + in_quotes(expression.name) + suggest(expression.name, names) +
                       "; a column name with brackets goes in backticks");
  }
  Step step{static_cast<Step::Kind>(name - names.begin()), ""};
  if (expression.operands.empty() || expression.operands.size() > (step.reads_history() ? 2 : 1) ||
      (!step.reads_history() && !expression.keywords.empty())) {
    reject_formula(formula, expression.position,
                   *name + "() takes one input" + (step.reads_history() ? " and one value" : ", and nothing else"));
  }
  Variable variable = of(formula, expression.operands[0]);
  if (const auto inner = variable.last_change(); inner && step.is_calendar_part()) {
    reject_formula(formula, expression.position,
                   *name + "() takes dates, which " + in_quotes(inner->label) + " is not");
  }
  step.label = *name + "(" + variable.label() +
               (step.reads_history() ? "," + read_argument(formula, expression, step) : "") + ")";
  variable.steps.push_back(std::move(step));
  return variable;
}

Variable Variable::named(const std::string& text) {
  const bool in_backticks = text.size() > 1 && text.front() == '`' && text.find('`', 1) == text.size() - 1;
  return in_backticks || calls_a_function(text) ? of(text, parse_expression(text)) : Variable{text};
}

std::string Variable::label(std::size_t count) const {
  if (count > 0) return steps[count - 1].label;
  return calls_a_function(column) ? "`" + column + "`" : column;
}

bool Variable::reads_history() const { return std::ranges::any_of(steps, &Step::reads_history); }

bool Variable::is_lagged() const { return !std::ranges::all_of(steps, changes_values); }

std::optional<Step> Variable::first_change() const {
  const auto step = std::ranges::find_if(steps, changes_values);
  return step == steps.end() ? std::nullopt : std::optional(*step);
}

std::optional<Step> Variable::last_change() const {
  const auto step = std::ranges::find_if(steps.rbegin(), steps.rend(), changes_values);
  return step == steps.rend() ? std::nullopt : std::optional(*step);
}

std::vector<std::string> split_keys(const std::string& text) {
  std::vector<std::string> keys(1);
  int depth = 0;
  bool in_backticks = false;
  for (const char letter : text) {
    in_backticks = in_backticks != (letter == '`');
    if (!in_backticks && letter == '(') ++depth;
    if (!in_backticks && letter == ')') --depth;
    if (letter == ',' && depth <= 0 && !in_backticks) {
      keys.emplace_back();
    } else {
      keys.back().push_back(letter);
    }
  }
  for (std::string& key : keys) key = std::string(trim(key));
  return keys;
}

}  // namespace tamarack::internal
