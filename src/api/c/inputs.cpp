// Tables and options.

#include "api/c/calls.hpp"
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
    TextColumnBuilder builder;
    for (Index row = 0; row < rows; ++row) {
      const std::string_view text = text_of(row);
      text.data() == nullptr ? builder.add_missing() : builder.add(text);
    }
    const Column texts = std::move(builder).finish();
    given(table, "table")
        ->table.add(given(name, "name"), static_cast<const std::int32_t*>(texts.view().data), rows, texts.texts());
  });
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
                    [&](Index row) { return texts[row] == nullptr ? std::string_view() : texts[row]; });
}

tamarack_status tamarack_table_copy_padded(tamarack_table* table, const char* name, const char* texts, int64_t width,
                                           int64_t rows) {
  if (width < 0) return report(TAMARACK_BAD_CALL, "the width of the texts is negative");
  return copy_texts(table, name, texts, rows, [&](Index row) {
    const std::string_view text(texts + row * width, width);
    return text.substr(0, text.find_last_not_of(std::string_view(" \0", 2)) + 1);  // npos + 1 is 0
  });
}

tamarack_status tamarack_table_set_time_units(tamarack_table* table, const char* name, const char* units,
                                              const char* calendar) {
  return guarded([&] {
    given(table, "table")
        ->table.set_time_units(given(name, "name"), given(units, "units"), given(calendar, "calendar"));
  });
}

tamarack_status tamarack_options_create(tamarack_options** options) {
  return guarded([&] {
    given(options, "place for the options");
    *options = new tamarack_options;
  });
}

tamarack_status tamarack_options_set(tamarack_options* options, const char* name, const char* value) {
  return guarded([&] {
    if (!set_call_option(*given(options, "options handle"), given(name, "name"), given(value, "value")))
      tamarack::set_option(options->fit, name, value);
  });
}

tamarack_status tamarack_options_set_number(tamarack_options* options, const char* name, double value) {
  return guarded([&] { return tamarack_options_set(options, name, format_number(value).c_str()); });
}

tamarack_status tamarack_options_set_communicator(tamarack_options* options, int handle) {
  return guarded([&] { given(options, "options handle")->ranks = tamarack::Ranks::from_fortran(handle); });
}
