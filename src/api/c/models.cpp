// Fitting, predicting, judging and accumulating.
#include <tamarack/evaluate.hpp>

#include "api/c/calls.hpp"
#include "core/text.hpp"

namespace {

using tamarack::ExecutionSpace;
using tamarack::in_quotes;
using tamarack::UsageError;
using namespace tamarack::internal;

template <class Handle>
auto& accumulator_of(Handle* accumulator) {
  return given(accumulator, "accumulator")->accumulator;
}

double* copy_out(const tamarack::Column& column, double* place) {
  return std::copy_n(column.data(), column.size(), place);
}

/// Null for the groups, whose names are not stored.
const std::vector<std::string>* names_in(const tamarack::Model& model, const std::string& list) {
  if (list == "terms") return &model.terms();
  if (list == "inputs") return &model.inputs();
  if (list == "groups") return nullptr;
  throw UsageError("a model lists its groups, terms and inputs, not " + in_quotes(list));
}

/// Those of all groups together, and then of as many groups as there is room for.
void copy_out(const tamarack::ScoreResult& result, double* place, int64_t length) {
  for (int64_t group = -1; group + 1 < length / TAMARACK_ERROR_COUNT; ++group) {
    const tamarack::Errors& own = group < 0 ? result.all : result.groups[group];
    place = std::ranges::copy(std::array{static_cast<double>(own.rows), own.rmse, own.mae, own.mape, own.bias,
                                         static_cast<double>(own.unpredicted), own.deviance},
                              place)
                .out;
  }
}

}  // namespace

tamarack::BacktestResult tamarack::internal::run_backtest(const tamarack_table* table, const char* formula,
                                                          const tamarack_options* options, const char* every,
                                                          const char* window, int one_step) {
  const tamarack_options chosen = or_defaults(options);
  return backtest(ExecutionSpace(), table_of(table), tamarack::Formula(given(formula, "formula")), chosen.fit,
                  {given(every, "step"), window != nullptr ? window : "", one_step != 0, chosen.gap,
                   chosen.predict.interval, chosen.predict.quantiles},
                  chosen.ranks);
}

tamarack_status tamarack_fit(const tamarack_table* table, const char* formula, const tamarack_options* options,
                             tamarack_model** model) {
  return started([&] {
    given(model, "place for the model");
    const tamarack_options chosen = or_defaults(options);
    return deliver(
        fit(ExecutionSpace(), table_of(table), tamarack::Formula(given(formula, "formula")), chosen.fit, chosen.ranks),
        model);
  });
}

tamarack_status tamarack_model_save(const tamarack_model* model, const char* path) {
  return started([&] { model_of(model).save(given(path, "path")); });
}

tamarack_status tamarack_model_load(const char* path, tamarack_model** model) {
  return started([&] {
    given(model, "place for the model");
    *model = new tamarack_model{tamarack::Model::load(given(path, "path"))};
  });
}

tamarack_status tamarack_predict(const tamarack_model* model, const tamarack_table* table, double* predictions,
                                 int64_t rows) {
  return started([&] {
    check_length(predictions, rows, table_of(table).rows(), "array of predictions");
    copy_out(model_of(model).predict(ExecutionSpace(), table_of(table)).prediction, predictions);
  });
}

tamarack_status tamarack_predict_terms(const tamarack_model* model, const tamarack_table* table, double* contributions,
                                       int64_t length) {
  return started([&] {
    check_length(contributions, length, table_of(table).rows() * (1 + std::ssize(model_of(model).terms())),
                 "array of contributions");
    const tamarack::Predictions results = model_of(model).predict(ExecutionSpace(), table_of(table), {.terms = true});
    double* next = copy_out(results.intercept, contributions);
    for (const tamarack::Column& term : results.terms) next = copy_out(term, next);
  });
}

tamarack_status tamarack_predict_interval(const tamarack_model* model, const tamarack_table* table, double coverage,
                                          double* se, double* lower, double* upper, int64_t rows) {
  return started([&] {
    for (const double* values : {se, lower, upper})
      check_length(values, rows, table_of(table).rows(), "array of an interval");
    const tamarack::Predictions results =
        model_of(model).predict(ExecutionSpace(), table_of(table), {.interval = coverage});
    copy_out(results.se, se);
    for (double* bound : {lower, upper}) std::fill_n(bound, rows, tamarack::internal::missing);
    copy_out(results.lower, lower);
    copy_out(results.upper, upper);
  });
}

tamarack_status tamarack_predict_quantiles(const tamarack_model* model, const tamarack_table* table,
                                           const double* levels, int64_t count, double* quantiles, int64_t length) {
  return started([&] {
    if (count < 1 || count > INT32_MAX) throw UsageError("the number of levels is " + std::to_string(count));
    check_length(quantiles, length, table_of(table).rows() * count, "array of quantiles");
    const std::vector wanted(given(levels, "array of levels"), levels + count);
    double* next = quantiles;
    for (const tamarack::Column& own :
         model_of(model).predict(ExecutionSpace(), table_of(table), {.quantiles = wanted}).quantiles)
      next = copy_out(own, next);
  });
}

tamarack_status tamarack_predict_row(const tamarack_model* model, int64_t group, const double* inputs, int64_t count,
                                     double* prediction) {
  return started(
      [&] { *given(prediction, "place for the prediction") = model_of(model).predict_row(group, inputs, count); });
}

tamarack_status tamarack_score(const tamarack_model* model, const tamarack_table* table,
                               const tamarack_options* options, double* errors, int64_t length) {
  return started([&] {
    const int64_t sets = length == TAMARACK_ERROR_COUNT ? 1 : 1 + model_of(model).groups();
    check_length(errors, length, sets * TAMARACK_ERROR_COUNT, "array of errors");
    const tamarack_options chosen = or_defaults(options);
    copy_out(score(ExecutionSpace(), model_of(model), table_of(table), chosen.fit.from, chosen.fit.until,
                   {.reconcile = chosen.predict.reconcile}),
             errors, length);
  });
}

tamarack_status tamarack_backtest(const tamarack_table* table, const char* formula, const tamarack_options* options,
                                  const char* every, const char* window, int one_step, double* predictions,
                                  int64_t rows, double* errors) {
  return started([&] {
    check_length(predictions, rows, table_of(table).rows(), "array of predictions");
    given(errors, "array of errors");
    const auto result = run_backtest(table, formula, options, every, window, one_step);
    copy_out(result.prediction, predictions);
    copy_out(result, errors, TAMARACK_ERROR_COUNT);
    return status_of(result);
  });
}

tamarack_status tamarack_search(const tamarack_table* table, const char* formula, const tamarack_options* options,
                                const char* lists, const char* validate_from, const tamarack_table* validate,
                                tamarack_model** model) {
  return started([&] {
    given(model, "place for the model");
    const tamarack_options chosen = or_defaults(options);
    const tamarack::SearchOptions choices{tamarack::internal::split(given(lists, "list of values"), ';'),
                                          validate_from != nullptr ? validate_from : "",
                                          validate != nullptr ? &validate->table : nullptr};
    return deliver(
        search(ExecutionSpace(), table_of(table), given(formula, "formula"), chosen.fit, choices, chosen.ranks).model,
        model);
  });
}

tamarack_status tamarack_model_count(const tamarack_model* model, const char* list, int64_t* count) {
  return started([&] {
    const std::vector<std::string>* names = names_in(model_of(model), given(list, "list"));
    *given(count, "place for the count") = names == nullptr ? model_of(model).groups() : std::ssize(*names);
  });
}

tamarack_status tamarack_model_name(const tamarack_model* model, const char* list, int64_t index, const char** name) {
  return started([&] {
    const std::vector<std::string>* names = names_in(model_of(model), given(list, "list"));
    if (names != nullptr && (index < 0 || index >= std::ssize(*names))) {
      throw UsageError("there is no number " + std::to_string(index) + " among the model's " +
                       std::to_string(names->size()) + " " + list);
    }
    *given(name, "place for the name") =
        keep_text(names == nullptr ? model_of(model).summary(index).name : (*names)[index]);
  });
}

tamarack_status tamarack_model_find_group(const tamarack_model* model, const char* name, int64_t* group) {
  return started([&] { *given(group, "place for the group") = model_of(model).find_group(given(name, "name")); });
}

tamarack_status tamarack_model_level(const tamarack_model* model, const char* input, const char* text, double* value) {
  return started([&] {
    *given(value, "place for the value") = model_of(model).level(given(input, "input"), given(text, "text"));
  });
}

tamarack_status tamarack_model_reason(const tamarack_model* model, int64_t group, const char** reason) {
  return started([&] { *given(reason, "place for the reason") = keep_text(model_of(model).summary(group).reason); });
}

tamarack_status tamarack_model_get(const tamarack_model* model, int64_t group, const char* field, double* values,
                                   int64_t* length) {
  return started([&] {
    const std::vector<double> found = model_of(model).result(group, given(field, "field"));
    given(length, "length");
    if (values == nullptr) {
      *length = std::ssize(found);
      return;
    }
    check_length(values, *length, std::ssize(found), "array of values");
    std::ranges::copy(found, values);
  });
}

tamarack_status tamarack_accumulator_create(const char* formula, const tamarack_options* options,
                                            tamarack_accumulator** accumulator) {
  return started([&] {
    given(accumulator, "place for the accumulator");
    *accumulator = new tamarack_accumulator{
        tamarack::Accumulator(tamarack::Formula(given(formula, "formula")), or_defaults(options).fit)};
  });
}

tamarack_status tamarack_accumulator_add(tamarack_accumulator* accumulator, const tamarack_table* table) {
  return started([&] { accumulator_of(accumulator).add(ExecutionSpace(), table_of(table)); });
}

tamarack_status tamarack_accumulator_merge(tamarack_accumulator* accumulator, const tamarack_accumulator* other) {
  return started([&] { accumulator_of(accumulator).merge(ExecutionSpace(), accumulator_of(other)); });
}

tamarack_status tamarack_accumulator_solve(const tamarack_accumulator* accumulator, const tamarack_options* options,
                                           tamarack_model** model) {
  return started([&] {
    given(model, "place for the model");
    return deliver(accumulator_of(accumulator).solve(ExecutionSpace(), or_defaults(options).ranks), model);
  });
}

tamarack_status tamarack_accumulator_save(const tamarack_accumulator* accumulator, const char* path) {
  return started([&] { accumulator_of(accumulator).save(ExecutionSpace(), given(path, "path")); });
}

tamarack_status tamarack_accumulator_load(const char* path, tamarack_accumulator** accumulator) {
  return started([&] {
    given(accumulator, "place for the accumulator");
    *accumulator = new tamarack_accumulator{tamarack::Accumulator::load(ExecutionSpace(), given(path, "path"))};
  });
}
