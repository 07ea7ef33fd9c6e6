/* Tamarack for C. docs/library.md is its manual.
 *
 * Every call but the last few returns a status. After an error, tamarack_message() names the cause, and the call's
 * outputs are as they were. Arrays come with their lengths, which are checked. Groups, terms and inputs count from 0.
 */
#ifndef TAMARACK_H
#define TAMARACK_H

/* NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this is C */
#include <stdint.h>
#include <tamarack/config.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These numbers never change. */
typedef enum {
  TAMARACK_OK = 0,
  TAMARACK_BAD_DATA = 1,      /* or a run that failed */
  TAMARACK_BAD_CALL = 2,      /* a formula, option, handle or length that is wrong whatever the data */
  TAMARACK_GROUPS_FAILED = 3, /* the model was made, but some of its groups are `failed` */
  TAMARACK_NOT_STARTED = 4,
  TAMARACK_OUT_OF_MEMORY = 5
} tamarack_status;

typedef struct tamarack_table tamarack_table;
typedef struct tamarack_options tamarack_options;
typedef struct tamarack_model tamarack_model;
typedef struct tamarack_accumulator tamarack_accumulator;
typedef struct tamarack_result tamarack_result;
typedef struct tamarack_stepper tamarack_stepper;

/* Starts Kokkos, unless it is running. Pairs may nest, and the last stop ends only what a start began: for good, since
 * Kokkos cannot start twice. Models and accumulators must be freed before that. Neither call touches MPI. */
tamarack_status tamarack_start(void);
tamarack_status tamarack_stop(void);

/* Columns of one length. These four keep the pointer, and each use reads the values that are there then. */
tamarack_status tamarack_table_create(tamarack_table** table);
tamarack_status tamarack_table_add_f64(tamarack_table* table, const char* name, const double* values, int64_t rows);
tamarack_status tamarack_table_add_f32(tamarack_table* table, const char* name, const float* values, int64_t rows);
tamarack_status tamarack_table_add_i32(tamarack_table* table, const char* name, const int32_t* values, int64_t rows);
tamarack_status tamarack_table_add_i64(tamarack_table* table, const char* name, const int64_t* values, int64_t rows);

/* These copy. A null text is missing, and so is an empty one outside a category of text. Padded texts are `width` bytes
   each, and lose their trailing blanks. */
tamarack_status tamarack_table_copy_f64(tamarack_table* table, const char* name, const double* values, int64_t rows);
tamarack_status tamarack_table_copy_texts(tamarack_table* table, const char* name, const char* const* texts,
                                          int64_t rows);
tamarack_status tamarack_table_copy_padded(tamarack_table* table, const char* name, const char* texts, int64_t width,
                                           int64_t rows);

/* Makes a column's numbers dates: ("t", "hours since 2020-01-01", "standard"), as the CF conventions write them. */
tamarack_status tamarack_table_set_time_units(tamarack_table* table, const char* name, const char* units,
                                              const char* calendar);

/* Options have the program's names and values, without the dashes: ("group", "site,hour"), ("pool", "true").
 * Beside those of a fit, there are "terms", "interval", "quantiles", "reconcile" and "gap", for the calls that name
 * them. Wherever they are taken, null means the defaults: penalties by REML, in this process alone. */
tamarack_status tamarack_options_create(tamarack_options** options);
tamarack_status tamarack_options_set(tamarack_options* options, const char* name, const char* value);
tamarack_status tamarack_options_set_number(tamarack_options* options, const char* name, double value);

/* From MPI_Comm_c2f(). Each rank then passes its own rows, and gets the whole model. */
tamarack_status tamarack_options_set_communicator(tamarack_options* options, int handle);

tamarack_status tamarack_fit(const tamarack_table* table, const char* formula, const tamarack_options* options,
                             tamarack_model** model);
tamarack_status tamarack_model_save(const tamarack_model* model, const char* path);
tamarack_status tamarack_model_load(const char* path, tamarack_model** model);

/* Threads may make these five calls at once. A row with no prediction gets NaN. */
tamarack_status tamarack_predict(const tamarack_model* model, const tamarack_table* table, double predictions[],
                                 int64_t rows);

/* All rows of the intercept, and then of each term: `length` is rows * (1 + terms). */
tamarack_status tamarack_predict_terms(const tamarack_model* model, const tamarack_table* table, double contributions[],
                                       int64_t length);
/* A family with no distribution, such as quantile(0.9), has NaN for its bounds. */
tamarack_status tamarack_predict_interval(const tamarack_model* model, const tamarack_table* table, double coverage,
                                          double se[], double lower[], double upper[], int64_t rows);

/* All rows of each level's quantile in turn: `length` is rows * count. */
tamarack_status tamarack_predict_quantiles(const tamarack_model* model, const tamarack_table* table,
                                           const double levels[], int64_t count, double quantiles[], int64_t length);

/* With no allocation. `inputs` are in the order of the model's "inputs". */
tamarack_status tamarack_predict_row(const tamarack_model* model, int64_t group, const double inputs[], int64_t count,
                                     double* prediction);

/* A set of errors is: rows, rmse, mae, mape, bias, unpredicted and deviance. */
enum { TAMARACK_ERROR_COUNT = 7 };
/* `errors` has one set for all rows, or that and then one for each group. Of `options`, "from" and "until" count. */
tamarack_status tamarack_score(const tamarack_model* model, const tamarack_table* table,
                               const tamarack_options* options, double errors[], int64_t length);
/* The option "from" is the first origin. `window` may be null. `errors` gets one set. */
tamarack_status tamarack_backtest(const tamarack_table* table, const char* formula, const tamarack_options* options,
                                  const char* every, const char* window, int one_step, double predictions[],
                                  int64_t rows, double errors[]);
/* `lists` is such as "K=5,10,20; A=-6,-3". One of `validate_from` and `validate` is null. */
tamarack_status tamarack_search(const tamarack_table* table, const char* formula, const tamarack_options* options,
                                const char* lists, const char* validate_from, const tamarack_table* validate,
                                tamarack_model** model);

/* These give the program's outputs as results, with a row for each of the table's, and take the options that they name.
 * "terms", "interval", "quantiles" and "reconcile": */
tamarack_status tamarack_predict_table(const tamarack_model* model, const tamarack_table* table,
                                       const tamarack_options* options, tamarack_result** result);
/* "time", "group", "horizon" and the communicator. `experts` is such as "a,b,c". */
tamarack_status tamarack_combine(const tamarack_table* table, const char* target, const char* experts,
                                 const tamarack_options* options, tamarack_result** result);
/* "from", "until", "interval", "quantiles" and "reconcile". Errors have the columns of --json, and a row for all rows
 * and then for each group. */
tamarack_status tamarack_score_table(const tamarack_model* model, const tamarack_table* table,
                                     const tamarack_options* options, tamarack_result** errors);
/* Those of a fit, "gap", "interval" and "quantiles". `leads` has the errors by lead time. */
tamarack_status tamarack_backtest_tables(const tamarack_table* table, const char* formula,
                                         const tamarack_options* options, const char* every, const char* window,
                                         int one_step, tamarack_result** forecasts, tamarack_result** errors,
                                         tamarack_result** leads);

/* Another model, whose history and adaptive state have these rows too. Any `counts` get three: added, known and
 * corrected. */
tamarack_status tamarack_update(const tamarack_model* model, const tamarack_table* table, tamarack_model** updated,
                                int64_t counts[]);

/* Adapts row by row with no allocation, as tamarack::Stepper does. A weight of NaN is the usual one. It may outlive its
 * model. */
tamarack_status tamarack_stepper_create(const tamarack_model* model, int64_t rows_per_horizon,
                                        tamarack_stepper** stepper);
tamarack_status tamarack_stepper_predict(const tamarack_stepper* stepper, int64_t group, double time,
                                         const double inputs[], int64_t count, double* prediction);
tamarack_status tamarack_stepper_quantile(const tamarack_stepper* stepper, int64_t group, double time,
                                          const double inputs[], int64_t count, double level, double weight,
                                          double* quantile);
tamarack_status tamarack_stepper_update(tamarack_stepper* stepper, int64_t group, double time, const double inputs[],
                                        int64_t count, double target, double weight);
tamarack_status tamarack_stepper_model(const tamarack_stepper* stepper, tamarack_model** model);

/* `list` is "groups", "terms" or "inputs". A name, like the reason below, lasts until this thread's next call. */
tamarack_status tamarack_model_count(const tamarack_model* model, const char* list, int64_t* count);
tamarack_status tamarack_model_name(const tamarack_model* model, const char* list, int64_t index, const char** name);
tamarack_status tamarack_model_find_group(const tamarack_model* model, const char* name, int64_t* group);

/* What stands for a text level among the inputs of tamarack_predict_row(). */
tamarack_status tamarack_model_level(const tamarack_model* model, const char* input, const char* text, double* value);

/* Why a group is not ok; empty if it is. */
tamarack_status tamarack_model_reason(const tamarack_model* model, int64_t group, const char** reason);

/* `field` is any of the model file's /fits, such as "rows", "edf", "ap" or "coefficients". With null `values`, it sets
 * `length` to their number. */
tamarack_status tamarack_model_get(const tamarack_model* model, int64_t group, const char* field, double* values,
                                   int64_t* length);

/* The tables of the program's `coefficients` and `curves`. A result may outlive its model. */
tamarack_status tamarack_coefficients(const tamarack_model* model, tamarack_result** result);
tamarack_status tamarack_curves(const tamarack_model* model, int64_t points, tamarack_result** result);
tamarack_status tamarack_result_size(const tamarack_result* result, int64_t* rows, int64_t* columns);
tamarack_status tamarack_result_name(const tamarack_result* result, int64_t column, const char** name);
tamarack_status tamarack_result_numbers(const tamarack_result* result, const char* column, double numbers[],
                                        int64_t rows);
/* One cell of any column, empty if it is missing. It lasts until this thread's next call. */
tamarack_status tamarack_result_text(const tamarack_result* result, const char* column, int64_t row, const char** text);

tamarack_status tamarack_accumulator_create(const char* formula, const tamarack_options* options,
                                            tamarack_accumulator** accumulator);
tamarack_status tamarack_accumulator_add(tamarack_accumulator* accumulator, const tamarack_table* table);
tamarack_status tamarack_accumulator_merge(tamarack_accumulator* accumulator, const tamarack_accumulator* other);

/* Of `options`, only the communicator counts. */
tamarack_status tamarack_accumulator_solve(const tamarack_accumulator* accumulator, const tamarack_options* options,
                                           tamarack_model** model);
tamarack_status tamarack_accumulator_save(const tamarack_accumulator* accumulator, const char* path);
tamarack_status tamarack_accumulator_load(const char* path, tamarack_accumulator** accumulator);

/* Each takes null too. */
void tamarack_table_free(tamarack_table* table);
void tamarack_options_free(tamarack_options* options);
void tamarack_model_free(tamarack_model* model);
void tamarack_result_free(tamarack_result* result);
void tamarack_stepper_free(tamarack_stepper* stepper);
void tamarack_accumulator_free(tamarack_accumulator* accumulator);

/* Of this thread's last error. */
const char* tamarack_message(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#endif
