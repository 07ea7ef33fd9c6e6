// Forecasts and their errors as results, updates, and the stepper.
#include <tamarack/forecast.hpp>

#include "api/c/calls.hpp"
#include "core/text.hpp"
#include "formula/variable.hpp"

struct tamarack_stepper {  // NOLINT(readability-identifier-naming): this is C's name
  tamarack::Stepper stepper;
  tamarack::internal::HoldsViews count{};
};

namespace {

using namespace tamarack::internal;

/// Builds a result of numbers.
struct NumberColumns {
  /// One that is empty was not asked for.
  NumberColumns& add(const std::string& name, const tamarack::Column& values) {
    if (values.is_allocated())
      result->table.columns.push_back({name, false, {values.data(), values.data() + values.size()}});
    result->table.rows = std::max(result->table.rows, static_cast<int64_t>(values.size()));
    return *this;
  }

  template <class Forecasts>
  NumberColumns& add_bounds(const Forecasts& found, const std::vector<double>& levels) {
    add("lower", found.lower).add("upper", found.upper);
    for (std::size_t i = 0; i < levels.size(); ++i) add("q" + format_number(levels[i]), found.quantiles[i]);
    return *this;
  }

  std::unique_ptr<tamarack_result> result = std::make_unique<tamarack_result>();
};

template <class Line>
std::unique_ptr<tamarack_result> errors_table(const std::vector<Line>& lines) {
  auto result = std::make_unique<tamarack_result>();
  tamarack::ResultTable& table = result->table;
  table.rows = std::ssize(lines);
  table.columns.push_back({"name", true});
  for (const char* name :
       {"rows", "rmse", "mae", "mape", "bias", "unpredicted", "deviance", "coverage", "width", "pinball"})
    table.columns.push_back({name});
  if (std::is_same_v<Line, tamarack::LeadErrors>) table.columns.push_back({"lead"});
  for (const Line& own : lines) {
    table.columns[0].codes.push_back(static_cast<std::int32_t>(table.columns[0].dictionary.size()));
    table.columns[0].dictionary.push_back(own.name);
    std::size_t column = 1;
    for (const double value :
         {static_cast<double>(own.rows), own.rmse, own.mae, own.mape, own.bias, static_cast<double>(own.unpredicted),
          own.deviance, own.coverage, own.width, own.pinball})
      table.columns[column++].numbers.push_back(value);
    if constexpr (std::is_same_v<Line, tamarack::LeadErrors>) table.columns[column].numbers.push_back(own.lead);
  }
  return result;
}

std::unique_ptr<tamarack_result> errors_table(const tamarack::ScoreResult& scores) {
  std::vector lines{scores.all};
  lines.insert(lines.end(), scores.groups.begin(), scores.groups.end());
  return errors_table(lines);
}

}  // namespace

bool tamarack::internal::set_call_option(tamarack_options& options, const std::string& name, const std::string& text) {
  const auto number = [&](const std::string& own) {
    const std::optional<double> value = parse_value(trim(own));
    if (!value) throw UsageError("the option " + name + " cannot be " + in_quotes(text));
    return *value;
  };
  if (name == "terms") {
    options.predict.terms = number(text) != 0;
  } else if (name == "interval") {
    options.predict.interval = text.empty() ? std::nullopt : std::optional(number(text));
  } else if (name == "quantiles") {
    std::vector<double> levels;
    for (const std::string& level : text.empty() ? std::vector<std::string>() : split(text, ','))
      levels.push_back(number(level));
    options.predict.quantiles = levels;
  } else if (name == "reconcile" || name == "gap") {
    (name == "gap" ? options.gap : options.predict.reconcile) = text;
  } else {
    return false;
  }
  return true;
}

tamarack_status tamarack_predict_table(const tamarack_model* model, const tamarack_table* table,
                                       const tamarack_options* options, tamarack_result** result) {
  return started([&] {
    given(result, "place for the result");
    const tamarack::PredictOptions wanted = or_defaults(options).predict;
    const tamarack::Predictions found = model_of(model).predict(ExecutionSpace(), table_of(table), wanted);
    NumberColumns columns;
    columns.add("prediction", found.prediction).add("intercept", found.intercept);
    for (std::size_t term = 0; term < found.terms.size(); ++term)
      columns.add("term:" + model_of(model).terms()[term], found.terms[term]);
    columns.add("offset", found.offset)
        .add("adaptation", found.adaptation)
        .add("link", found.link)
        .add("reconciliation", found.reconciliation);
    *result =
        columns.add("se", found.se).add("sigma", found.sigma).add_bounds(found, wanted.quantiles).result.release();
  });
}

tamarack_status tamarack_combine(const tamarack_table* table, const char* target, const char* experts,
                                 const tamarack_options* options, tamarack_result** result) {
  return started([&] {
    given(result, "place for the result");
    const tamarack_options chosen = or_defaults(options);
    const tamarack::FitOptions& fit = chosen.fit;
    const tamarack::CombineOptions wanted{given(target, "target"),
                                          split_keys(given(experts, "list of experts")),
                                          fit.time,
                                          fit.group,
                                          fit.horizon,
                                          fit.time_zone,
                                          fit.missing,
                                          fit.solving.memory};
    const tamarack::Combined found = combine(ExecutionSpace(), table_of(table), wanted, chosen.ranks);
    NumberColumns columns;
    columns.add("prediction", found.prediction);
    for (std::size_t i = 0; i < found.weights.size(); ++i) columns.add("weight:" + wanted.experts[i], found.weights[i]);
    *result = columns.result.release();
  });
}

tamarack_status tamarack_score_table(const tamarack_model* model, const tamarack_table* table,
                                     const tamarack_options* options, tamarack_result** errors) {
  return started([&] {
    given(errors, "place for the errors");
    const tamarack_options chosen = or_defaults(options);
    *errors = errors_table(score(ExecutionSpace(), model_of(model), table_of(table), chosen.fit.from, chosen.fit.until,
                                 chosen.predict))
                  .release();
  });
}

tamarack_status tamarack_backtest_tables(const tamarack_table* table, const char* formula,
                                         const tamarack_options* options, const char* every, const char* window,
                                         int one_step, tamarack_result** forecasts, tamarack_result** errors,
                                         tamarack_result** leads) {
  return started([&] {
    for (tamarack_result** place : {forecasts, errors, leads}) given(place, "place for a result");
    const tamarack::BacktestResult found = run_backtest(table, formula, options, every, window, one_step);
    NumberColumns columns;
    columns.add("prediction", found.prediction).add_bounds(found, or_defaults(options).predict.quantiles);
    auto by_group = errors_table(found);
    *leads = errors_table(found.leads).release();
    *errors = by_group.release();
    *forecasts = columns.result.release();
    return status_of(found);
  });
}

tamarack_status tamarack_update(const tamarack_model* model, const tamarack_table* table, tamarack_model** updated,
                                int64_t* counts) {
  return started([&] {
    given(updated, "place for the model");
    const tamarack::Updated found = model_of(model).update(ExecutionSpace(), table_of(table));
    *updated = new tamarack_model{found.model};
    if (counts != nullptr) std::ranges::copy(std::array{found.added, found.known, found.corrected}, counts);
  });
}

tamarack_status tamarack_stepper_create(const tamarack_model* model, int64_t rows_per_horizon,
                                        tamarack_stepper** stepper) {
  return started([&] {
    given(stepper, "place for the stepper");
    *stepper = new tamarack_stepper{tamarack::Stepper(model_of(model), rows_per_horizon)};
  });
}

tamarack_status tamarack_stepper_predict(const tamarack_stepper* stepper, int64_t group, double time,
                                         const double* inputs, int64_t count, double* prediction) {
  return started([&] {
    *given(prediction, "place for the prediction") =
        given(stepper, "stepper")->stepper.predict(group, time, inputs, count);
  });
}

tamarack_status tamarack_stepper_quantile(const tamarack_stepper* stepper, int64_t group, double time,
                                          const double* inputs, int64_t count, double level, double weight,
                                          double* quantile) {
  return started([&] {
    *given(quantile, "place for the quantile") =
        given(stepper, "stepper")->stepper.quantile(group, time, inputs, count, level, weight);
  });
}

tamarack_status tamarack_stepper_update(tamarack_stepper* stepper, int64_t group, double time, const double* inputs,
                                        int64_t count, double target, double weight) {
  return started([&] { given(stepper, "stepper")->stepper.update(group, time, inputs, count, target, weight); });
}

tamarack_status tamarack_stepper_model(const tamarack_stepper* stepper, tamarack_model** model) {
  return started([&] {
    given(model, "place for the model");
    *model = new tamarack_model{given(stepper, "stepper")->stepper.model()};
  });
}

void tamarack_stepper_free(tamarack_stepper* stepper) { delete stepper; }
