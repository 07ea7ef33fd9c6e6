#include "model/options.hpp"

#include <algorithm>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal {

std::vector<ColumnRequest> input_columns(const Formula& formula) {
  using Use = ColumnRequest::Use;
  std::vector<ColumnRequest> requests(formula.inputs.size());
  std::ranges::transform(formula.inputs, requests.begin(), [](const Input& input) {
    return ColumnRequest{input.column, input.has_levels() ? Use::labels : Use::numbers};
  });
  return requests;
}

std::vector<ColumnRequest> with_keys(std::vector<ColumnRequest> requests, const FitOptions& options) {
  for (const std::string& key : options.group) requests.push_back({key, ColumnRequest::Use::labels});
  return requests;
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
    throw UsageError("pid() reads earlier rows, so it needs --time to order them");
  for (const std::string& key : options.group) {
    if (std::ranges::count(options.group, key) > 1)
      throw UsageError("the group key " + in_quotes(key) + " is given twice");
    if (key == formula.target) throw UsageError("the target " + in_quotes(key) + " cannot be a group key");
  }
}

std::vector<ColumnRequest> columns_to_fit(const Formula& formula, const FitOptions& options) {
  using Use = ColumnRequest::Use;
  std::vector<ColumnRequest> requests = input_columns(formula);
  requests.insert(requests.begin(), {formula.target});
  if (!options.weights.empty()) requests.push_back({options.weights});
  if (!options.time.empty()) requests.push_back({options.time, formula.reads_history() ? Use::labels : Use::presence});
  return requests;
}

}  // namespace tamarack::internal
