// Fitting, predicting and accumulating.
#include <map>

#include "bindings/c_calls.hpp"
#include "core/text.hpp"

namespace {

using tamarack::ExecutionSpace;
using tamarack::UsageError;
using tamarack::internal::check_length;
using tamarack::internal::deliver;
using tamarack::internal::given;
using tamarack::internal::in_quotes;
using tamarack::internal::started;

const tamarack::Model& model_of(const tamarack_model* model) { return given(model, "model")->model; }
const tamarack::Table& table_of(const tamarack_table* table) { return given(table, "table")->table; }

template <class Handle>
auto& accumulator_of(Handle* accumulator) {
  return given(accumulator, "accumulator")->accumulator;
}

tamarack_options or_defaults(const tamarack_options* options) {
  return options == nullptr ? tamarack_options{} : *options;
}

double* copy_out(const tamarack::Column& column, double* place) {
  return std::copy_n(column.data(), column.size(), place);
}

const char* keep_text(std::string text) {
  thread_local std::string kept;
  kept = std::move(text);
  return kept.c_str();
}

/// Null for the groups, whose names are not stored.
const std::vector<std::string>* names_in(const tamarack::Model& model, const std::string& list) {
  if (list == "terms") return &model.terms();
  if (list == "inputs") return &model.inputs();
  if (list == "groups") return nullptr;
  throw UsageError("a model lists its groups, terms and inputs, not " + in_quotes(list));
}

std::vector<double> field_of(const tamarack::GroupSummary& group, const std::string& name) {
  const std::map<std::string, std::vector<double>> fields{{"rows", {static_cast<double>(group.rows)}},
                                                          {"dropped", {static_cast<double>(group.dropped)}},
                                                          {"edf", {group.edf}},
                                                          {"gcv", {group.gcv}},
                                                          {"sigma", {group.sigma}},
                                                          {"ap", group.ap},
                                                          {"term_edf", group.term_edf},
                                                          {"coefficients", group.coefficients}};
  if (!fields.contains(name)) throw UsageError("a group has no field " + in_quotes(name));
  return fields.at(name);
}

}  // namespace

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
    copy_out(results.lower, lower);
    copy_out(results.upper, upper);
  });
}

tamarack_status tamarack_predict_row(const tamarack_model* model, int64_t group, const double* inputs, int64_t count,
                                     double* prediction) {
  return started(
      [&] { *given(prediction, "place for the prediction") = model_of(model).predict_row(group, inputs, count); });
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
    const std::vector<double> found = field_of(model_of(model).summary(group), given(field, "field"));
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
