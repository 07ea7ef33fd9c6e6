#include "model/options.hpp"

#include <algorithm>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "table/derive.hpp"

namespace tamarack::internal {

std::vector<ColumnRequest> input_columns(const Formula& formula, const std::string& time, bool to_predict) {
  using Use = ColumnRequest::Use;
  std::vector<ColumnRequest> requests;
  for (const Input& input : formula.inputs) {
    ColumnRequest& request =
        requests.emplace_back(request_for(input.variable, input.has_levels() ? Use::labels : Use::numbers));
    if (request.name == time && request.use == Use::numbers) request.use = Use::times;
    request.optional = to_predict && input.variable.is_lagged();
  }
  if (formula.reads_history()) requests.push_back({time, Use::times});
  return requests;
}

double derived_row_bytes(const Formula& formula) {
  double values = formula.reads_history() ? 8 : 0;
  for (const Input& input : formula.inputs)
    values += static_cast<double>(input.variable.steps.size()) + (input.window > 0 ? 1 : 0);
  return 8 * values;
}

std::vector<ColumnRequest> with_keys(std::vector<ColumnRequest> requests, const FitOptions& options) {
  for (const std::string& key : options.group)
    requests.push_back(request_for(Variable::named(key), ColumnRequest::Use::labels));
  return requests;
}

void check_span(const std::string& time, const std::string& from, const std::string& until) {
  for (const std::string& bound : {from, until}) {
    if (bound.empty()) continue;
    if (time.empty()) throw UsageError("a span of time needs a time column, which fit takes as --time");
    require_time(bound);
  }
}

void check_options(const Formula& formula, const FitOptions& options) {
  if (options.ap && !(std::fabs(*options.ap) <= widest_ap)) {
    throw UsageError("ap must be from " + format_number(-widest_ap) + " to " + format_number(widest_ap));
  }
  if (!(options.jitter >= 0 && options.jitter <= 1e100)) throw UsageError("jitter must be from 0 to 1e100");
  if (!(options.gamma > 0 && options.gamma <= 1e6)) throw UsageError("gamma must be above 0, and at most 1e6");
  if (options.covariance && options.solving.solver == SolverChoice::cg) {
    throw UsageError("--covariance needs the inverse of the system, which --solver cg never has");
  }
  if (!(options.solving.tolerance > 0 && options.solving.tolerance < 1))
    throw UsageError("the tolerance must be between 0 and 1");
  if (options.solving.max_iterations < 1) throw UsageError("the number of iterations must be at least 1");
  if (!(options.solving.memory.value_or(1) > 0)) throw UsageError("the memory budget must be above 0");
  if (formula.reads_history() && options.time.empty())
    throw UsageError("pid(), lag() and ewm() read earlier rows, so they need --time to order them");
  check_span(options.time, options.from, options.until);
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
  if (!options.time.empty())
    requests.push_back({options.time, options.from.empty() && options.until.empty() ? Use::presence : Use::times});
  return requests;
}

}  // namespace tamarack::internal
