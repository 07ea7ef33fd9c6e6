// Tables of coefficients and of curves.
#include <tamarack/explain.hpp>

#include "api/c/calls.hpp"
#include "core/text.hpp"

using namespace tamarack::internal;

tamarack_status tamarack_coefficients(const tamarack_model* model, tamarack_result** result) {
  return started([&] {
    given(result, "place for the result");
    *result = new tamarack_result{tamarack::coefficients(ExecutionSpace(), given(model, "model")->model)};
  });
}

tamarack_status tamarack_curves(const tamarack_model* model, int64_t points, tamarack_result** result) {
  return started([&] {
    given(result, "place for the result");
    *result = new tamarack_result{tamarack::curves(ExecutionSpace(), given(model, "model")->model, points)};
  });
}

tamarack_status tamarack_result_size(const tamarack_result* result, int64_t* rows, int64_t* columns) {
  return guarded([&] {
    const tamarack::ResultTable& table = given(result, "result")->table;
    given(columns, "place for the columns");
    *given(rows, "place for the rows") = table.rows;
    *columns = std::ssize(table.columns);
  });
}

tamarack_status tamarack_result_name(const tamarack_result* result, int64_t column, const char** name) {
  return guarded([&] {
    const std::vector<tamarack::ResultColumn>& columns = given(result, "result")->table.columns;
    if (column < 0 || column >= std::ssize(columns)) {
      throw tamarack::UsageError("there is no column number " + std::to_string(column) + ": the result has " +
                                 counted(std::ssize(columns), "column") + ", counted from 0");
    }
    *given(name, "place for the name") = columns[column].name.c_str();
  });
}

tamarack_status tamarack_result_numbers(const tamarack_result* result, const char* column, double* numbers,
                                        int64_t rows) {
  return guarded([&] {
    const tamarack::ResultColumn& own = given(result, "result")->table[given(column, "column")];
    if (own.is_text) throw tamarack::UsageError("the column " + tamarack::in_quotes(own.name) + " holds text");
    check_length(numbers, rows, std::ssize(own.numbers), "array of numbers");
    std::ranges::copy(own.numbers, numbers);
  });
}

tamarack_status tamarack_result_text(const tamarack_result* result, const char* column, int64_t row,
                                     const char** text) {
  return guarded([&] {
    *given(text, "place for the text") = keep_text(given(result, "result")->table[given(column, "column")].text(row));
  });
}

void tamarack_result_free(tamarack_result* result) { delete result; }
