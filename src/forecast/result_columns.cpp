#include "forecast/result_columns.hpp"

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal {

namespace {

void check_levels(const Family& family, const ForecastOptions& options) {
  constexpr std::size_t most_quantiles = 1000;
  const auto check_share = [](const std::string& name, double share) {
    if (!(share > 0 && share < 1))
      throw UsageError(name + " between 0 and 1, such as 0.95, not " + format_number(share));
  };
  if (options.interval) check_share("--interval takes a share", *options.interval);
  if (options.quantiles.size() > most_quantiles)
    throw UsageError("--quantiles takes at most " + counted(most_quantiles, "level"));
  for (const double level : options.quantiles) {
    check_share("--quantiles takes levels", level);
    if (std::ranges::count(options.quantiles, level) > 1)
      throw UsageError("--quantiles has " + format_number(level) + " twice");
  }
  if (!options.quantiles.empty() && family.traits().distribution == Distribution::none)
    throw UsageError("the family " + family.name() +
                     " has no distribution to take --quantiles from; fit one model for each level");
}

}  // namespace

ResultColumns::ResultColumns(const Formula& formula, const FitOptions& fit, const ForecastOptions& options)
    : names{"prediction"} {
  check_levels(formula.family, options);
  if (options.needs_covariance(fit) && !fit.covariance)
    throw UsageError(std::string(options.interval ? "--interval" : "--quantiles") +
                     " needs a model that was fitted with --covariance");
  const bool reconciles = !options.reconcile.empty();
  if (reconciles && formula.family.traits().distribution == Distribution::none)
    throw UsageError("--reconcile makes means add up, and the family " + formula.family.name() + " predicts none");
  const auto add = [&](std::string name) {
    names.push_back(std::move(name));
    return static_cast<int>(names.size()) - 1;
  };
  if (options.with_terms) {
    add("intercept");
    for (const Term& term : formula.terms) add("term:" + term.label);
    if (!formula.offsets.empty()) offset = add("offset");
  }
  if (formula.adapts && (options.with_terms || options.with_adaptation)) adaptation = add("adaptation");
  if (options.with_terms && !formula.family.is_linear()) link = add("link");
  if (options.with_terms && reconciles) reconciliation = add("reconciliation");
  if (options.has_bounds()) {
    se = add("se");
    if (formula.scale) sigma = add("sigma");
    has_interval = options.interval && formula.family.traits().distribution != Distribution::none;
    if (has_interval || !options.quantiles.empty()) bounds = static_cast<int>(names.size());
    if (const double share = options.interval.value_or(0); has_interval) {
      names.insert(names.end(), {"lower", "upper"});
      levels = {(1 - share) / 2, (1 + share) / 2};
    }
    for (const double level : options.quantiles) add("q" + format_number(level));
    levels.insert(levels.end(), options.quantiles.begin(), options.quantiles.end());
  }
  count = std::ssize(names);
  if (formula.scale && sigma < 0 && (reconciles || options.needs_noise)) sigma = static_cast<int>(count++);
  if (reconciles) variance = static_cast<int>(count++);
}

}  // namespace tamarack::internal
