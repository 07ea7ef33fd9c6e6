// A simulation updates and predicts at each step, and none of that allocates.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tamarack/tamarack.h>

enum { trained = 200, steps = 100 };

static _Atomic long allocations;

void* libc_malloc(size_t bytes) __asm__("__libc_malloc");
void* libc_memalign(size_t alignment, size_t bytes) __asm__("__libc_memalign");

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
void* malloc(size_t bytes) {
  ++allocations;
  return libc_malloc(bytes);
}

void* aligned_alloc(size_t alignment, size_t bytes) {
  ++allocations;
  return libc_memalign(alignment, bytes);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static double input_at(int step) { return step * 37 % 101 / 101.0; }
static double target_at(int step) { return 2 * input_at(step) + step * 53 % 17 / 170.0 + (step < trained ? 0 : 1); }

int main(void) {
  static double t[trained];
  static double x[trained];
  static double y[trained];
  for (int step = 0; step < trained; ++step) {
    t[step] = step;
    x[step] = input_at(step);
    y[step] = target_at(step);
  }
  tamarack_table* table = NULL;
  tamarack_options* options = NULL;
  tamarack_model* model = NULL;
  tamarack_stepper* stepper = NULL;
  int failed = tamarack_start() || tamarack_table_create(&table) || tamarack_table_add_f64(table, "t", t, trained) ||
               tamarack_table_add_f64(table, "x", x, trained) || tamarack_table_add_f64(table, "y", y, trained) ||
               tamarack_options_create(&options) || tamarack_options_set(options, "time", "t") ||
               tamarack_options_set(options, "adapt", "true") || tamarack_options_set(options, "horizon", "3") ||
               tamarack_fit(table, "y ~ s(x)", options, &model) || tamarack_stepper_create(model, 0, &stepper);
  const long before = allocations;
  double prediction = 0;
  double upper = 0;
  for (int step = trained; !failed && step < trained + steps; ++step) {
    const double input = input_at(step);
    failed = tamarack_stepper_predict(stepper, 0, step, &input, 1, &prediction) ||
             tamarack_stepper_quantile(stepper, 0, step, &input, 1, 0.95, NAN, &upper) ||
             tamarack_stepper_update(stepper, 0, step, &input, 1, target_at(step), NAN);
  }
  const long made = allocations - before;
  const double error = prediction - target_at(trained + steps - 1);
  printf("%s: %ld allocations to set up, %ld in the steps, and an error of %g\n", failed ? tamarack_message() : "done",
         before, made, error);
  tamarack_stepper_free(stepper);
  tamarack_model_free(model);
  tamarack_options_free(options);
  tamarack_table_free(table);
  tamarack_stop();
  return failed || before == 0 || made > 0 || !(fabs(error) < 0.2 && upper > prediction) ? EXIT_FAILURE : EXIT_SUCCESS;
}
