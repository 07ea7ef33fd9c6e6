#include "model/options.hpp"

#include <algorithm>
#include <set>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "model/option_schema.hpp"
#include "time/derive.hpp"

namespace tamarack::internal {
namespace {

/// Stated levels and an order leave no place for a blank.
ColumnRequest::Blanks blanks_of(const Formula& formula, const Input& input) {
  const bool is_open =
      input.kind == Input::Kind::level && input.stated_levels.empty() && !input.variable.first_change();
  return formula.rules > 1 && is_open ? ColumnRequest::Blanks::level_among_text : ColumnRequest::Blanks::absent;
}

}  // namespace

std::vector<ColumnRequest> input_columns(const Formula& formula, const std::string& time, bool to_predict) {
  using Use = ColumnRequest::Use;
  std::vector<ColumnRequest> requests;
  for (const Input& input : formula.inputs) {
    ColumnRequest& request =
        requests.emplace_back(request_for(input.variable, input.has_levels() ? Use::labels : Use::numbers));
    if (request.name == time && request.use == Use::numbers) request.use = Use::times;
    request.optional = to_predict && input.variable.is_lagged();
    request.blanks = blanks_of(formula, input);
  }
  if (formula.needs_order()) requests.push_back({time, Use::times});
  return requests;
}

TimeRules time_rules(const Formula& formula, const FitOptions& options) {
  return {TimeZone(options.time_zone), options.rules >= 2,
          std::ranges::count(names_of(input_columns(formula, options.time)), options.time) > 0};
}

std::vector<std::string> columns_on_own_clock(const Formula& formula, const FitOptions& options) {
  if (options.rules < 2 || !options.time_zone.empty()) return {};
  std::set<std::string> columns;
  const auto see = [&](const Variable& variable) {
    for (const Step& step : variable.steps) {
      if (step.is_calendar_part()) columns.insert(variable.column);
      if (step.kind == Step::Kind::lag && step.by.is_on_wall()) columns.insert(options.time);
    }
  };
  for (const Input& input : formula.inputs) see(input.variable);
  for (const std::string& key : options.group) see(Variable::named(key));
  if (options.adapt && !options.horizon.empty() && Duration::parse(options.horizon).is_on_wall())
    columns.insert(options.time);
  return {columns.begin(), columns.end()};
}

double derived_row_bytes(const Formula& formula) {
  double values = (formula.reads_history() ? 8 : 0) + (formula.scale ? 1 : 0);
  if (formula.adapts) values += 14 + static_cast<double>(formula.terms.size());
  for (const Input& input : formula.inputs)
    values += static_cast<double>(input.variable.steps.size()) + (input.window > 0 ? 1 : 0);
  return 8 * values;
}

void check_span(const std::string& time, const std::string& from, const std::string& until) {
  for (const std::string& bound : {from, until}) {
    if (bound.empty()) continue;
    if (time.empty()) throw UsageError("a span of time needs a time column, which fit takes as --time");
    require_time(bound);
  }
}

void check_options(const Formula& formula, const FitOptions& options) {
  check_ranges(options);
  if (options.covariance && options.solving.solver == SolverChoice::cg) {
    throw UsageError("--covariance needs the inverse of the system, which --solver cg never has");
  }
  if (options.criterion == Criterion::gcv && formula.family.reweights())
    throw UsageError("--criterion gcv is for the family gaussian");
  if (formula.reads_history() && options.time.empty())
    throw UsageError("pid(), lag() and ewm() read earlier rows, so they need --time to order them");
  if ((options.adapt || !options.horizon.empty()) && options.time.empty())
    throw UsageError(std::string(options.adapt ? "--adapt" : "--horizon") + " needs --time to order the rows");
  if (!options.horizon.empty()) static_cast<void>(Duration::parse(options.horizon));
  check_span(options.time, options.from, options.until);
  static_cast<void>(TimeZone(options.time_zone));
  for (const std::string& key : options.group) {
    if (std::ranges::count(options.group, key) > 1)
      throw UsageError("the group key " + in_quotes(key) + " is given twice");
    const Variable variable = Variable::named(key);
    if (variable.reads_history())
      throw UsageError(in_quotes(key) + " reads earlier rows of its group, so it cannot be that group's key");
    if (variable.column == formula.target)
      throw UsageError("the target " + in_quotes(formula.target) + " cannot be a group key");
  }
}

std::vector<ColumnRequest> columns_to_fit(const Formula& formula, const FitOptions& options) {
  using Use = ColumnRequest::Use;
  std::vector<ColumnRequest> requests = input_columns(formula, options.time);
  requests.insert(requests.begin(), {formula.target});
  if (!options.weights.empty()) requests.push_back({options.weights});
  const bool reads_times = !options.from.empty() || !options.until.empty() || measures_correlation(formula, options);
  if (!options.time.empty()) requests.push_back({options.time, reads_times ? Use::times : Use::presence});
  return requests;
}

PenaltySource penalty_source(const StatedPenalty& penalty, const FitOptions& options) {
  if (penalty.is_auto) return PenaltySource::tuned;
  if (penalty.ap || options.ap) return PenaltySource::stated;
  return penalty.is_line ? PenaltySource::line : PenaltySource::tuned;
}

bool measures_correlation(const Formula& formula, const FitOptions& options) {
  const auto is_open = [&](const StatedPenalty& own) { return penalty_source(own, options) != PenaltySource::stated; };
  return !options.time.empty() && options.criterion == Criterion::reml && !options.gamma &&
         (options.covariance || std::ranges::any_of(formula.penalties, is_open) ||
          (formula.scale && std::ranges::any_of(formula.scale->penalties, is_open)));
}

}  // namespace tamarack::internal
