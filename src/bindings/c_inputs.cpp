// Tables and options.

#include "bindings/c_calls.hpp"
#include "core/text.hpp"

namespace tamarack::internal {
namespace {

template <class T>
tamarack_status add_numbers(tamarack_table* table, const char* name, const T* values, Index rows) {
  return guarded([&] { given(table, "table")->table.add(given(name, "name"), values, rows); });
}

void check_array(const void* values, Index rows) {
  if (rows < 0) throw UsageError("the number of rows is negative");
  if (rows > 0) given(values, "array");
}

template <class Text>
tamarack_status copy_texts(tamarack_table* table, const char* name, const void* values, Index rows,
                           const Text& text_of) {
  return guarded([&] {
    check_array(values, rows);
    std::vector<std::string> texts(rows);
    for (Index row = 0; row < rows; ++row) texts[row] = text_of(row);
    given(table, "table")->table.add(given(name, "name"), texts);
  });
}

struct Setter {
  const char* name;
  std::function<void()> set;
};

void set_option(FitOptions& options, const std::string& name, const std::string& text) {
  const auto need = [&](const auto& value, const std::string& kind) {
    if (!value) throw UsageError("the option " + name + " takes " + kind + ", not " + in_quotes(text));
    return *value;
  };
  const auto number = [&] { return need(parse_number(text), "a number"); };
  const auto flag = [&] { return need(parse_value(text), "true or false") != 0; };
  const auto choice = [&](const auto& names) {
    const auto place = std::ranges::find(names, text) - names.begin();
    return need(place < std::ssize(names) ? std::optional(place) : std::nullopt,
                std::string(names[0]) + ", " + names[1] + " or " + names[2]);
  };
  SolverSettings& solving = options.solving;
  const std::vector<Setter> setters{
      {"group", [&] { options.group = text.empty() ? std::vector<std::string>() : split_keys(text); }},
      {"time", [&] { options.time = text; }},
      {"weights", [&] { options.weights = text; }},
      {"from", [&] { options.from = text; }},
      {"until", [&] { options.until = text; }},
      {"ap", [&] { options.ap = number(); }},
      {"jitter", [&] { options.jitter = number(); }},
      {"gamma", [&] { options.gamma = number(); }},
      {"pool", [&] { options.pool = flag(); }},
      {"covariance", [&] { options.covariance = flag(); }},
      {"solver", [&] { solving.solver = static_cast<SolverChoice>(choice(solver_choices)); }},
      {"preconditioner",
       [&] { solving.preconditioner = static_cast<Preconditioning>(choice(preconditioner_choices)); }},
      {"tolerance", [&] { solving.tolerance = number(); }},
      {"max-iterations", [&] { solving.max_iterations = static_cast<Index>(clamped(number(), 0.0, 1e18)); }},
      {"memory", [&] { solving.memory = need(parse_bytes(text), "a size such as 4G"); }}};
  std::vector<std::string> known;
  for (const Setter& setter : setters) {
    if (known.emplace_back(setter.name) == name) return setter.set();
  }
  throw UsageError("unknown option " + in_quotes(name) + suggest(name, known));
}

}  // namespace
}  // namespace tamarack::internal

using namespace tamarack::internal;

tamarack_status tamarack_table_create(tamarack_table** table) {
  return guarded([&] {
    given(table, "place for the table");
    *table = new tamarack_table;
  });
}

tamarack_status tamarack_table_add_f64(tamarack_table* table, const char* name, const double* values, int64_t rows) {
  return add_numbers(table, name, values, rows);
}

tamarack_status tamarack_table_add_f32(tamarack_table* table, const char* name, const float* values, int64_t rows) {
  return add_numbers(table, name, values, rows);
}

tamarack_status tamarack_table_add_i32(tamarack_table* table, const char* name, const int32_t* values, int64_t rows) {
  return add_numbers(table, name, values, rows);
}

tamarack_status tamarack_table_add_i64(tamarack_table* table, const char* name, const int64_t* values, int64_t rows) {
  return add_numbers(table, name, values, rows);
}

tamarack_status tamarack_table_copy_f64(tamarack_table* table, const char* name, const double* values, int64_t rows) {
  return guarded([&] {
    check_array(values, rows);
    const auto copy = std::make_shared<const std::vector<double>>(values, values + rows);
    given(table, "table")->table.add(given(name, "name"), copy->data(), rows, copy);
  });
}

tamarack_status tamarack_table_copy_texts(tamarack_table* table, const char* name, const char* const* texts,
                                          int64_t rows) {
  return copy_texts(table, name, static_cast<const void*>(texts), rows,
                    [&](Index row) { return texts[row] == nullptr ? "" : texts[row]; });
}

tamarack_status tamarack_table_copy_padded(tamarack_table* table, const char* name, const char* texts, int64_t width,
                                           int64_t rows) {
  if (width < 0) return report(TAMARACK_BAD_CALL, "the width of the texts is negative");
  return copy_texts(table, name, texts, rows, [&](Index row) {
    const std::string_view text(texts + row * width, width);
    return text.substr(0, text.find_last_not_of(std::string_view(" \0", 2)) + 1);  // npos + 1 is 0
  });
}

tamarack_status tamarack_options_create(tamarack_options** options) {
  return guarded([&] {
    given(options, "place for the options");
    *options = new tamarack_options;
  });
}

tamarack_status tamarack_options_set(tamarack_options* options, const char* name, const char* value) {
  return guarded(
      [&] { set_option(given(options, "options handle")->fit, given(name, "name"), given(value, "value")); });
}

tamarack_status tamarack_options_set_number(tamarack_options* options, const char* name, double value) {
  return guarded([&] { set_option(given(options, "options handle")->fit, given(name, "name"), format_number(value)); });
}

tamarack_status tamarack_options_set_communicator(tamarack_options* options, int handle) {
  return guarded([&] { given(options, "options handle")->ranks = tamarack::Ranks::from_fortran(handle); });
}
