#include <tamarack/forecast.hpp>

#include "library/samples.hpp"

namespace tamarack::test {
namespace {

/// Two groups, step by step, whose level jumps after training.
struct Drifting {
  static constexpr std::int64_t rows = 400;
  static constexpr std::int64_t trained = 240;

  Drifting() {
    std::mt19937_64 engine(5);
    std::normal_distribution normal;
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::int64_t step = row / 2;
      g.push_back(static_cast<double>(row % 2));
      t.push_back(static_cast<double>(step));
      x.push_back(normal(engine));
      y.push_back(x.back() + (row < 2 ? 0 : 0.5 * y[row - 2]) + (row < 300 ? 0 : 3) + 0.3 * normal(engine));
    }
  }

  [[nodiscard]] Table table(std::int64_t first, std::int64_t end, bool with_target = true) const {
    Table table;
    table.add("g", g.data() + first, end - first)
        .add("t", t.data() + first, end - first)
        .add("x", x.data() + first, end - first);
    return with_target ? table.add("y", y.data() + first, end - first) : table;
  }

  [[nodiscard]] Model fitted(const std::string& formula, bool adapt, const std::string& horizon = "") const {
    return fit(ExecutionSpace(), table(0, trained), Formula(formula),
               {.group = {"g"}, .time = "t", .ap = -6, .covariance = !adapt, .adapt = adapt, .horizon = horizon});
  }

  Values g;
  Values t;
  Values x;
  Values y;
};

TEST(Forecast, ALagReadsTheForecastsAndTheIntervalWidens) {
  const Drifting data;
  const Model model = data.fitted("y ~ l(x) + l(lag(y, 1))", false);
  const Predictions found = model.predict(ExecutionSpace(), data.table(240, 260, false), {.interval = 0.9});
  Values fed(data.y.begin() + 238, data.y.begin() + 240);
  for (int row = 0; row < 20; ++row)
    fed.push_back(model.predict_row(row % 2, std::array{data.x[240 + row], fed[row]}.data(), 2));
  EXPECT_THAT(values_of(found.prediction), is_near({fed.begin() + 2, fed.end()}, 1e-10));
  EXPECT_NEAR((found.upper(18) - found.lower(18)) / (found.upper(0) - found.lower(0)), 1 / std::sqrt(1 - 0.25), 0.1);
}

TEST(Forecast, StepsAndUpdatesGiveWhatATableDoes) {
  const ExecutionSpace space;
  const Drifting data;
  const Model model = data.fitted("y ~ s(x) + l(lag(y, 4))", true, "3");
  const Predictions whole = model.predict(space, data.table(Drifting::trained, Drifting::rows), {.quantiles = {0.8}});
  Stepper stepper(model);
  for (std::int64_t row = Drifting::trained; row < Drifting::rows; ++row) {
    const std::array values{data.x[row], data.y[row - 8]};
    // Looking further ahead leaves no trace.
    EXPECT_TRUE(std::isfinite(stepper.predict(row % 2, data.t[row] + 9, values.data(), 2)));
    ASSERT_NEAR(stepper.predict(row % 2, data.t[row], values.data(), 2), whole.prediction(row - Drifting::trained),
                1e-9);
    ASSERT_NEAR(stepper.quantile(row % 2, data.t[row], values.data(), 2, 0.8),
                whole.quantiles[0](row - Drifting::trained), 1e-9);
    EXPECT_TRUE(stepper.update(row % 2, data.t[row], values.data(), 2, data.y[row]));
    EXPECT_FALSE(stepper.update(row % 2, data.t[row], values.data(), 2, 1e6));
  }
  const Updated updated = model.update(space, data.table(230, 350));
  EXPECT_EQ(updated.added, 110);
  EXPECT_EQ(updated.known, 10);
  EXPECT_THAT(predicted(updated.model, data.table(350, Drifting::rows)),
              is_near({whole.prediction.data() + 110, whole.prediction.data() + 160}, 1e-10));
  EXPECT_EQ(predicted(model, data.table(Drifting::trained, Drifting::rows)), values_of(whole.prediction));
  EXPECT_EQ(stepper.model().update(space, data.table(0, Drifting::rows)).added, 0);
}

TEST(Forecast, ASingleRowIsNeverSilentlyUnadapted) {
  const Drifting data;
  const Model model = data.fitted("y ~ l(x)", true, "2");
  const double x = 0;
  EXPECT_THAT([&] { return model.predict_row(0, &x, 1); }, fails_with<UsageError>("a stepper"));
  EXPECT_THAT([&] { return Stepper(data.fitted("y ~ l(x)", false)); }, fails_with<UsageError>("adapt"));
  Stepper stepper(model);
  EXPECT_THAT([&] { return stepper.predict(0, 50, &x, 1); }, fails_with("has learnt from targets after the time 50"));
  const auto crowd = [&](Stepper& own) {
    for (int step = 0; step < 50; ++step) own.update(0, 120 + 0.1 * step, &x, 1, 0);
  };
  EXPECT_THAT([&] { crowd(stepper); }, fails_with("make it with more"));
  Stepper roomy(model, 20);
  EXPECT_NO_THROW(crowd(roomy));
}

TEST(Forecast, CombineFindsTheBetterExpert) {
  const Drifting data;
  Values good = data.y;
  for (std::int64_t row = 0; row < Drifting::rows; ++row) good[row] += 0.1 * data.x[row];
  Table table = data.table(0, Drifting::rows);
  const Combined found =
      combine(ExecutionSpace(), table.add("good", good.data(), Drifting::rows), {"y", {"x", "good"}, "t", {"g"}});
  EXPECT_EQ(found.weights[1](0), 0.5);
  EXPECT_GT(found.weights[1](399), 0.9);
  EXPECT_NEAR(found.prediction(399), found.weights[0](399) * data.x[399] + found.weights[1](399) * good[399], 1e-12);
}

}  // namespace
}  // namespace tamarack::test
