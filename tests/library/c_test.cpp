#include <thread>

#include <tamarack/explain.hpp>
#include <tamarack/tamarack.h>

#include "library/samples.hpp"

namespace tamarack::test {
namespace {

class CApi : public testing::Test {
 protected:
  static constexpr std::int64_t rows = 3000;

  void SetUp() override {  // NOLINT(readability-identifier-naming)
    std::vector<const char*> days(rows);
    std::ranges::transform(sample.day, days.begin(), &std::string::c_str);
    const std::vector<tamarack_status> statuses{tamarack_start(),
                                                tamarack_table_create(&table),
                                                tamarack_table_add_i32(table, "g", sample.group.data(), rows),
                                                tamarack_table_add_f64(table, "x", sample.x.data(), rows),
                                                tamarack_table_add_f32(table, "z", sample.z.data(), rows),
                                                tamarack_table_copy_f64(table, "w", sample.w.data(), rows),
                                                tamarack_table_add_f64(table, "y", sample.y.data(), rows),
                                                tamarack_table_copy_texts(table, "day", days.data(), rows),
                                                tamarack_options_create(&options),
                                                tamarack_options_set(options, "group", "g"),
                                                tamarack_options_set(options, "weights", "w"),
                                                tamarack_options_set(options, "covariance", "true"),
                                                tamarack_fit(table, streamable, options, &model)};
    ASSERT_THAT(statuses, testing::Each(TAMARACK_OK)) << tamarack_message();
  }

  void TearDown() override {  // NOLINT(readability-identifier-naming)
    tamarack_model_free(model);
    tamarack_options_free(options);
    tamarack_table_free(table);
    EXPECT_EQ(tamarack_stop(), TAMARACK_OK);
    EXPECT_TRUE(Kokkos::is_initialized());
  }

  static void expect_bad_call(tamarack_status status, const std::string& cause) {
    EXPECT_EQ(status, TAMARACK_BAD_CALL) << cause;
    EXPECT_THAT(tamarack_message(), testing::HasSubstr(cause));
  }

  Sample sample{rows};
  Values out = Values(rows);
  tamarack_table* table = nullptr;
  tamarack_options* options = nullptr;
  tamarack_model* model = nullptr;
};

TEST_F(CApi, AgreesWithCpp) {
  const Model same = fit(ExecutionSpace(), sample.table(), Formula(streamable), by_group());
  const Predictions expected = same.predict(ExecutionSpace(), sample.table(), {.terms = true, .interval = 0.8});
  ASSERT_EQ(tamarack_predict(model, table, out.data(), rows), TAMARACK_OK);
  EXPECT_THAT(out, is_near(values_of(expected.prediction), 1e-7));
  Values parts(5 * rows);
  ASSERT_EQ(tamarack_predict_terms(model, table, parts.data(), 5 * rows), TAMARACK_OK);
  EXPECT_THAT(Values(parts.end() - rows, parts.end()), is_near(values_of(expected.terms[3]), 1e-7));
  ASSERT_EQ(tamarack_predict_interval(model, table, 0.8, parts.data(), &parts[rows], out.data(), rows), TAMARACK_OK);
  EXPECT_THAT(out, is_near(values_of(expected.upper), 1e-7));
  std::int64_t length = 1;
  ASSERT_EQ(tamarack_model_get(model, 2, "sigma", out.data(), &length), TAMARACK_OK);
  EXPECT_NEAR(out[0], same.summary(2).sigma, 1e-7);
}

TEST_F(CApi, GivesTheTablesOfCpp) {
  const Model same = fit(ExecutionSpace(), sample.table(), Formula(streamable), by_group());
  const ResultTable expected = curves(ExecutionSpace(), same, 5);
  tamarack_result* result = nullptr;
  expect_bad_call(tamarack_curves(model, 1, &result), "from 2");
  ASSERT_EQ(tamarack_curves(model, 5, &result), TAMARACK_OK);
  std::int64_t length = 0;
  std::int64_t columns = 0;
  const char* text = nullptr;
  ASSERT_EQ(tamarack_result_size(result, &length, &columns), TAMARACK_OK);
  EXPECT_EQ(length, 4 * (5 + 25 + 3 + 5));
  ASSERT_EQ(tamarack_result_name(result, columns - 1, &text), TAMARACK_OK);
  EXPECT_STREQ(text, "label");
  ASSERT_EQ(tamarack_result_text(result, "label", 30, &text), TAMARACK_OK);
  EXPECT_STREQ(text, "wed");
  out.resize(length);
  ASSERT_EQ(tamarack_result_numbers(result, "se", out.data(), length), TAMARACK_OK);
  EXPECT_THAT(out, is_near(expected["se"].numbers, 1e-6));
  expect_bad_call(tamarack_result_numbers(result, "term", out.data(), length), "holds text");
  expect_bad_call(tamarack_result_numbers(result, "efect", out.data(), length), "did you mean 'effect'");
  expect_bad_call(tamarack_result_numbers(result, "se", out.data(), 3), "152 values");
  expect_bad_call(tamarack_result_text(result, "se", length, &text), "no row number 152");
  expect_bad_call(tamarack_result_name(result, columns, &text), "no column number");
  tamarack_result_free(result);
}

TEST_F(CApi, ReturnsErrorsForMisuse) {
  tamarack_model* other = nullptr;
  tamarack_accumulator* accumulator = nullptr;
  const char* name = nullptr;
  std::int64_t number = 7;
  expect_bad_call(tamarack_fit(nullptr, streamable, options, &other), "table is null");
  expect_bad_call(tamarack_fit(table, nullptr, options, &other), "formula is null");
  expect_bad_call(tamarack_fit(table, "y ~ s(x, kk=3)", options, &other), "'kk'");
  expect_bad_call(tamarack_fit(table, streamable, options, nullptr), "null");
  expect_bad_call(tamarack_predict(nullptr, table, out.data(), rows), "model is null");
  expect_bad_call(tamarack_predict(model, table, out.data(), rows - 1), "3000 values, not 2999");
  expect_bad_call(tamarack_predict(model, table, nullptr, rows), "null");
  expect_bad_call(tamarack_predict_terms(model, table, out.data(), rows), "15000 values");
  expect_bad_call(tamarack_predict_interval(model, table, 95, out.data(), out.data(), out.data(), rows),
                  "such as 0.95");
  expect_bad_call(tamarack_predict_row(model, 0, out.data(), 2, out.data()), "3 inputs, not 2");
  expect_bad_call(tamarack_predict_row(model, -1, out.data(), 3, out.data()), "no group number -1");
  expect_bad_call(tamarack_table_add_f64(table, "v", out.data(), 5), "5 rows");
  expect_bad_call(tamarack_table_add_f64(table, "v", nullptr, rows), "null");
  expect_bad_call(tamarack_table_copy_f64(table, "v", out.data(), -1), "negative");
  expect_bad_call(tamarack_table_add_f64(table, "x", out.data(), rows), "two columns");
  expect_bad_call(tamarack_options_set(options, "gama", "1"), "did you mean 'gamma'");
  expect_bad_call(tamarack_options_set(options, "solver", "qr"), "auto, direct or cg");
  expect_bad_call(tamarack_model_name(model, "terms", 4, &name), "no number 4");
  expect_bad_call(tamarack_model_get(model, 0, "ap", out.data(), &number), "5 values");
  expect_bad_call(tamarack_accumulator_create("y ~ s(x)", nullptr, &accumulator), "min=");
  expect_bad_call(tamarack_accumulator_add(nullptr, table), "accumulator is null");
  ASSERT_EQ(tamarack_options_set_communicator(options, 0), TAMARACK_OK);
  expect_bad_call(tamarack_fit(table, streamable, options, &other), "MPI");
  EXPECT_EQ(tamarack_fit(table, "y ~ s(absent)", nullptr, &other), TAMARACK_BAD_DATA);
  EXPECT_EQ(tamarack_model_load("/absent.h5", &other), TAMARACK_BAD_DATA);
  EXPECT_EQ(other, nullptr);
  EXPECT_EQ(accumulator, nullptr);
}

TEST_F(CApi, SaysWhenGroupsFail) {
  tamarack_model* other = nullptr;
  const char* reason = nullptr;
  EXPECT_EQ(tamarack_fit(table, "y ~ l(x, min=7)", nullptr, &other), TAMARACK_GROUPS_FAILED);
  ASSERT_EQ(tamarack_model_reason(other, 0, &reason), TAMARACK_OK);
  EXPECT_THAT(reason, testing::HasSubstr("min="));
  tamarack_model_free(other);
}

#ifndef TAMARACK_TEAM_WORKERS
TEST_F(CApi, ThreadsPredictAtOnce) {
  ASSERT_EQ(tamarack_predict(model, table, out.data(), rows), TAMARACK_OK);
  const auto predict_both_ways = [&] {
    Values own(rows);
    for (int round = 0; round < 5; ++round)
      EXPECT_EQ(tamarack_predict(model, table, own.data(), rows), TAMARACK_OK) << tamarack_message();
    EXPECT_THAT(own, is_near(out, 1e-12));
    for (std::int64_t row = 0; row < rows; ++row) {
      std::array<double, 3> inputs{sample.x[row], sample.z[row]};
      tamarack_model_level(model, "day", sample.day[row].c_str(), &inputs[2]);
      tamarack_predict_row(model, sample.group[row] - 7, inputs.data(), 3, &own[row]);
    }
    EXPECT_THAT(own, is_near(out, 1e-12));
  };
  std::array threads{std::thread(predict_both_ways), std::thread(predict_both_ways), std::thread(predict_both_ways)};
  predict_both_ways();
  for (std::thread& thread : threads) thread.join();
#pragma omp parallel num_threads(2)
  predict_both_ways();
}
#endif

}  // namespace
}  // namespace tamarack::test
