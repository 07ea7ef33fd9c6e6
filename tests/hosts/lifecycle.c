/* A host that owns nothing: calls before the start and after the stop. */
#include <stdio.h>
#include <tamarack/tamarack.h>

static int failures = 0;

static void expect(int holds, const char* what) {
  if (holds) return;
  printf("%s: %s\n", what, tamarack_message());
  ++failures;
}

int main(void) {
  const double x[] = {0, 1, 2};
  tamarack_table* table = NULL;
  tamarack_model* model = NULL;
  double prediction = 0;
  tamarack_table_create(&table);
  tamarack_table_add_f64(table, "x", x, 3);
  tamarack_table_add_f64(table, "y", x, 3);

  expect(tamarack_fit(table, "y ~ l(x)", NULL, &model) == TAMARACK_NOT_STARTED, "a fit before the start");
  expect(tamarack_model_load("model.h5", &model) == TAMARACK_NOT_STARTED, "a load before the start");
  expect(tamarack_stop() == TAMARACK_NOT_STARTED, "a stop before the start");
  expect(tamarack_start() == TAMARACK_OK, "the start");
  expect(tamarack_start() == TAMARACK_OK && tamarack_stop() == TAMARACK_OK, "an inner pair");
  expect(tamarack_fit(table, "y ~ l(x)", NULL, &model) == TAMARACK_OK, "a fit");
  expect(
      tamarack_predict_row(model, 0, &x[2], 1, &prediction) == TAMARACK_OK && prediction > 1.999 && prediction < 2.001,
      "a row");
  expect(tamarack_stop() == TAMARACK_BAD_CALL, "a stop while a model lives");
  tamarack_model_free(model);
  expect(tamarack_stop() == TAMARACK_OK, "the stop");
  expect(tamarack_fit(table, "y ~ l(x)", NULL, &model) == TAMARACK_NOT_STARTED, "a fit after the stop");
  expect(tamarack_start() == TAMARACK_BAD_CALL, "a start after the stop");
  tamarack_table_free(table);
  return failures;
}
