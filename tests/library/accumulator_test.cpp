#include "library/samples.hpp"

namespace tamarack::test {
namespace {

Model fit_at_once(const Sample& sample, const FitOptions& options) {
  return fit(ExecutionSpace(), sample.table(), Formula(streamable), options);
}

TEST(Accumulator, AnySplitAndAnyMergeEqualOneFit) {
  const ExecutionSpace space;
  for (unsigned seed = 0; seed < 6; ++seed) {
    const Sample sample(500, seed, seed == 1 ? 1e9 : 0);
    FitOptions options = by_group(std::array<std::optional<double>, 3>{std::nullopt, -4, -9}.at(seed % 3));
    options.pool = seed == 3;
    std::array parts{Accumulator(Formula(streamable), options), Accumulator(Formula(streamable), options)};
    std::mt19937 draws(seed);
    for (std::int64_t first = 0; first < 500;) {
      const std::int64_t end = std::min<std::int64_t>(500, first + draws() % (seed % 2 == 0 ? 4 : 90));
      parts.at(draws() % 2).add(space, sample.table(std::exchange(first, end), end));
    }
    parts[0].merge(space, parts[1]);
    const Model streamed = parts[0].solve(space);
    const Model whole = fit_at_once(sample, options);
    EXPECT_THAT(predicted(streamed, sample.table()), is_near(predicted(whole, sample.table()), 1e-6)) << seed;
    for (std::int64_t group = 0; group < whole.groups(); ++group) {
      EXPECT_EQ(streamed.summary(group).name, whole.summary(group).name);
      EXPECT_EQ(streamed.summary(group).dropped, whole.summary(group).dropped);
      EXPECT_NEAR(streamed.summary(group).sigma, whole.summary(group).sigma, 1e-6);
    }
  }
}

TEST(Accumulator, HoldsShapesAndTakesCyclesAndBy) {
  const ExecutionSpace space;
  const Sample sample(400);
  const Formula formula(
      "y ~ s(x, min=0, max=3, shape='increasing', by=c(day, levels='mon|tue|wed')) + s(z, period=1, k=5, by=w)");
  Accumulator accumulator(formula, by_group());
  accumulator.add(space, sample.table(0, 150));
  accumulator.add(space, sample.table(150, 400));
  const Model streamed = accumulator.solve(space);
  const Model whole = fit(space, sample.table(), formula, by_group());
  EXPECT_THAT(predicted(streamed, sample.table()), is_near(predicted(whole, sample.table()), 1e-6));
  EXPECT_NEAR(streamed.summary(3).edf, whole.summary(3).edf, 1e-5);
}

TEST(Accumulator, SolvesMidwayAndSurvivesBadRows) {
  const ExecutionSpace space;
  const Sample sample(300);
  Accumulator accumulator(Formula(streamable), by_group(-3));
  EXPECT_THAT([&] { return accumulator.solve(space); }, fails_with("no usable row"));
  accumulator.add(space, sample.table(0, 100));
  EXPECT_EQ(accumulator.solve(space).groups(), 2);
  Sample bad(300, 2);
  bad.day[290] = "sun";
  EXPECT_THAT([&] { accumulator.add(space, bad.table()); }, fails_with("'sun'"));
  accumulator.add(space, sample.table(100, 300));
  EXPECT_THAT(predicted(accumulator.solve(space), sample.table()),
              is_near(predicted(fit_at_once(sample, by_group(-3)), sample.table()), 1e-9));
  EXPECT_THAT([&] { accumulator.merge(space, Accumulator(Formula(streamable))); },
              fails_with<UsageError>("same formula"));
  EXPECT_THAT([&] { accumulator.merge(space, accumulator); }, fails_with<UsageError>("itself"));
}

TEST(Accumulator, RefusesByNameWhatMustSeeAllRows) {
  const std::vector<std::pair<std::string, std::string>> refused{
      {"s(x, min=0)", "'s(x)', which needs min= and max="},
      {"te(l(z, min=0, max=1), c(day))", "'te(l(z),c(day))', which needs levels="},
      {"f(x, cyclic=True)", "needs period="},
      {"rbf(x, min=0, max=1)", "'rbf(x)', which must see all"},
      {"t(x, min=0, max=1, split_strategy='quantile')", "must see all"},
      {"t(x, min=0, max=1, sp_alpha=1)", "must see all"},
      {"pid(x, min=0, max=1)", "'pid(x)', which reads earlier rows"}};
  for (const auto& entry : refused) {
    EXPECT_THAT([&] { return Accumulator(Formula("y ~ " + entry.first)); }, fails_with<UsageError>(entry.second));
  }
}

/// Hourly rows of 2024 from `first` on, with their times as text.
struct DatedRows {
  DatedRows(int first, int end) {
    for (int hour = first; hour < end; ++hour) {
      const auto two_digits = [](int number) { return std::to_string(100 + number).substr(1); };
      text.push_back("2024-01-" + two_digits(1 + hour / 24) + "T" + two_digits(hour % 24) + ":00");
      hours.push_back(hour);
      y.push_back(0.01 * hour + std::sin(hour * 0.2618) + 0.1 * std::cos(hour * hour));
    }
  }
  [[nodiscard]] Table table() const { return Table().add("t", text).add("y", y.data(), std::ssize(y)); }
  [[nodiscard]] Table counted(const std::string& units, const std::string& calendar = "standard") const {
    return Table()
        .add("t", hours.data(), std::ssize(y))
        .add("y", y.data(), std::ssize(y))
        .set_time_units("t", units, calendar);
  }

  std::vector<std::string> text;
  Values hours;
  Values y;
};

constexpr const char* dated = "y ~ l(t, min=1704067200, max=1705067200) + f(hour(t), m=2, cyclic=True)";

TEST(Accumulator, TakesDatesAsFitDoes) {
  const ExecutionSpace space;
  const FitOptions options{.time = "t", .ap = -6};
  const DatedRows all(0, 240);
  Accumulator accumulator(Formula(dated), options);
  accumulator.add(space, DatedRows(0, 100).table());
  accumulator.add(space, DatedRows(100, 240).counted("hours since 2024-01-01"));
  EXPECT_THAT(predicted(accumulator.solve(space), all.table()),
              is_near(predicted(fit(space, all.table(), Formula(dated), options), all.table()), 1e-9));

  Table plain;
  plain.add("t", all.hours.data(), 240).add("y", all.y.data(), 240);
  EXPECT_THAT([&] { accumulator.add(space, plain); }, fails_with("the model was fitted on"));
  Accumulator in_hours(Formula(dated), options);
  in_hours.add(space, all.counted("hours since 2024-01-01"));
  EXPECT_THAT([&] { accumulator.merge(space, in_hours); }, fails_with("other units"));
  EXPECT_EQ(accumulator.solve(space).summary(0).rows, 240);
}

TEST(Accumulator, TakesItsYearFromTheCalendar) {
  const ExecutionSpace space;
  const Formula formula("y ~ f(yearday(t), m=2, cyclic=True, ap=-6)");
  const DatedRows rows(0, 700);
  const Table table = rows.counted("days since 2000-01-01", "360_day");
  Accumulator accumulator(formula);
  accumulator.add(space, table);
  EXPECT_THAT([&] { accumulator.add(space, rows.counted("days since 2000-01-01", "noleap")); },
              fails_with("another calendar"));
  EXPECT_THAT(predicted(accumulator.solve(space), table), is_near(predicted(fit(space, table, formula), table), 1e-9));
}

#if TAMARACK_HAS_HDF5
TEST(Accumulator, KeepsItsDatesAndItsMemoryBudgetInItsFile) {
  const ExecutionSpace space;
  const ScratchFile file;
  const DatedRows all(0, 240);
  Accumulator accumulator(Formula(dated), {.time = "t", .ap = -6});
  accumulator.add(space, DatedRows(0, 100).table());
  accumulator.save(space, file.path);
  const Values expected = predicted(fit(space, all.table(), Formula(dated), {.time = "t", .ap = -6}), all.table());
  // The others are what versions 2 and 3 of the format made of those rows.
  const std::string stored = TAMARACK_TEST_DIR "/library/accumulator_";
  for (const std::string& path : {file.path, stored + "2.h5", stored + "3.h5"}) {
    Accumulator loaded = Accumulator::load(space, path);
    loaded.add(space, DatedRows(100, 240).counted("hours since 2024-01-01"));
    EXPECT_THAT(predicted(loaded.solve(space), all.table()), is_near(expected, 1e-9));
  }

  // The results of so many groups are past this budget.
  Values many(20'000);
  std::iota(many.begin(), many.end(), 0);
  Accumulator small(Formula("y ~ 1"), {.group = {"g"}, .solving = {.memory = 2e6}});
  small.add(space, Table().add("g", many.data(), 20'000).add("y", many.data(), 20'000));
  small.save(space, file.path);
  EXPECT_THAT([&] { return Accumulator::load(space, file.path).solve(space); }, fails_with("only 2 MB can be used"));
}

TEST(Accumulator, GoesOnFromItsFile) {
  const ExecutionSpace space;
  const Sample sample(300);
  const ScratchFile file;
  Accumulator accumulator(Formula(streamable), by_group(-3));
  accumulator.add(space, sample.table(0, 100));
  accumulator.save(space, file.path);
  const Values expected = predicted(fit_at_once(sample, by_group(-3)), sample.table());
  // The second is what version 1 of the format made of those rows.
  for (const std::string& path : {file.path, std::string(TAMARACK_TEST_DIR "/library/accumulator_1.h5")}) {
    Accumulator loaded = Accumulator::load(space, path);
    loaded.add(space, sample.table(100, 300));
    EXPECT_THAT(predicted(loaded.solve(space), sample.table()), is_near(expected, 1e-9));
  }
}
#endif

}  // namespace
}  // namespace tamarack::test
