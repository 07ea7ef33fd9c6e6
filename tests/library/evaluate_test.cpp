// Scores, backtests and searches of tables in memory, against plain loops over `fit` and `predict`.
#include <tamarack/evaluate.hpp>
#include <tamarack/tamarack.h>

#include "library/samples.hpp"

namespace tamarack::test {
namespace {

class Evaluate : public testing::Test {
 protected:
  static constexpr int rows = 600;

  Evaluate() {
    std::iota(time.begin(), time.end(), 0);
    table.add("t", time.data(), rows);
    options.time = "t";
  }

  /// Of the rows from `first` on.
  [[nodiscard]] double rmse(const Values& predictions, int first, std::optional<int> group = {}) const {
    double squares = 0;
    double count = 0;
    for (int row = first; row < rows; ++row) {
      if (std::isnan(predictions[row]) || sample.group[row] != group.value_or(sample.group[row])) continue;
      squares += std::pow(predictions[row] - sample.y[row], 2);
      ++count;
    }
    return std::sqrt(squares / count);
  }

  [[nodiscard]] Model fitted(const std::string& formula, int from, int until) const {
    FitOptions own = options;
    own.from = std::to_string(from);
    own.until = std::to_string(until);
    return fit(space, table, Formula(formula), own);
  }

  ExecutionSpace space;
  Sample sample{rows};
  Values time = Values(rows);
  Table table = sample.table();
  FitOptions options{.group = {"g"}, .ap = -4};
};

TEST_F(Evaluate, ScoresEachGroupInASpan) {
  const Model model = fitted(streamable, 0, 450);
  const ScoreResult result = score(space, model, table, "450");
  const Values predictions = predicted(model, table);
  EXPECT_NEAR(result.all.rmse, rmse(predictions, 450), 1e-12);
  EXPECT_EQ(result.all.rows,
            std::count_if(sample.y.begin() + 450, sample.y.end(), [](double y) { return !std::isnan(y); }));
  ASSERT_EQ(result.groups.size(), 4);
  for (const Errors& own : result.groups) EXPECT_NEAR(own.rmse, rmse(predictions, 450, std::stoi(own.name)), 1e-12);
  EXPECT_THAT(result.notes, testing::ElementsAre(testing::HasSubstr("a missing input")));
  EXPECT_THAT([&] { return score(space, model, table, "600"); }, fails_with("nothing to score"));
}

TEST_F(Evaluate, ABacktestEqualsAFitAtEachOrigin) {
  options.from = "450";
  for (const int window : {0, 300}) {
    const BacktestResult result =
        backtest(space, table, Formula(streamable), options, {"50", window == 0 ? "" : "300"});
    Values expected(rows, std::nan(""));
    for (int origin = 450; origin < rows; origin += 50) {
      const Values all = predicted(fitted(streamable, window == 0 ? 0 : origin - window, origin), table);
      std::copy_n(all.begin() + origin, 50, expected.begin() + origin);
    }
    EXPECT_THAT(values_of(result.prediction), is_near(expected, 1e-8)) << window;
    EXPECT_NEAR(result.all.rmse, rmse(expected, 450), 1e-8);
  }
  options.from = "";
  EXPECT_THAT([&] { return backtest(space, table, Formula(streamable), options, {"50"}); },
              fails_with<UsageError>("first origin"));
}

TEST_F(Evaluate, ASearchFindsTheBestCandidate) {
  std::vector<std::pair<double, std::string>> tried;
  for (const std::string formula : {"y ~ s(x, k=1) + c(day)", "y ~ s(x, k=4) + c(day)", "y ~ s(x, k=30) + c(day)"})
    tried.emplace_back(rmse(predicted(fitted(formula, 0, 450), table), 450), formula);
  const std::string best = std::ranges::min(tried).second;
  const SearchResult by_time = search(space, table, "y ~ s(x, k=K) + c(day)", options, {{"K=1,4,30"}, "450"});
  const Table later = sample.table(450, rows);
  options.until = "450";
  const SearchResult apart = search(space, table, "y ~ s(x, k=K) + c(day)", options, {{"K=1,4,30"}, "", &later});
  for (const SearchResult* result : {&by_time, &apart}) {
    EXPECT_EQ(result->formula, best);
    EXPECT_THAT(predicted(result->model, table), is_near(predicted(fitted(best, 0, 450), table), 1e-9));
    EXPECT_THAT(result->log, testing::HasSubstr("best of 3 trials"));
  }
}

TEST_F(Evaluate, CGivesTheSameNumbers) {
  tamarack_table* columns = nullptr;
  tamarack_options* chosen = nullptr;
  tamarack_model* model = nullptr;
  Values predictions(rows);
  Values by_group(std::size_t{5} * TAMARACK_ERROR_COUNT);
  Values errors(TAMARACK_ERROR_COUNT);
  const std::vector<tamarack_status> statuses{
      tamarack_table_create(&columns),
      tamarack_table_add_i32(columns, "g", sample.group.data(), rows),
      tamarack_table_add_f64(columns, "t", time.data(), rows),
      tamarack_table_add_f64(columns, "x", sample.x.data(), rows),
      tamarack_table_add_f64(columns, "y", sample.y.data(), rows),
      tamarack_options_create(&chosen),
      tamarack_options_set(chosen, "group", "g"),
      tamarack_options_set(chosen, "time", "t"),
      tamarack_search(columns, "y ~ s(x, k=K, ap=A)", chosen, "K=3,5; A=-4,2", "450", nullptr, &model),
      tamarack_options_set(chosen, "from", "450"),
      tamarack_score(model, columns, chosen, by_group.data(), std::ssize(by_group)),
      tamarack_backtest(columns, "y ~ s(x, ap=-4)", chosen, "50", nullptr, 0, predictions.data(), rows, errors.data())};
  EXPECT_THAT(statuses, testing::Each(TAMARACK_OK)) << tamarack_message();
  EXPECT_EQ(tamarack_score(model, columns, chosen, by_group.data(), TAMARACK_ERROR_COUNT + 1), TAMARACK_BAD_CALL);
  const SearchResult found = search(space, table, "y ~ s(x, k=K, ap=A)", options, {{"K=3,5", "A=-4,2"}, "450"});
  const ScoreResult scores = score(space, found.model, table, "450");
  EXPECT_NEAR(by_group[1], scores.all.rmse, 1e-9);
  EXPECT_NEAR(by_group[4 * TAMARACK_ERROR_COUNT + 4], scores.groups[3].bias, 1e-9);
  options.from = "450";
  const BacktestResult expected = backtest(space, table, Formula("y ~ s(x)"), options, {"50"});
  EXPECT_THAT(predictions, is_near(values_of(expected.prediction), 1e-9));
  EXPECT_NEAR(errors[2], expected.all.mae, 1e-9);
  tamarack_model_free(model);
  tamarack_options_free(chosen);
  tamarack_table_free(columns);
}

}  // namespace
}  // namespace tamarack::test
