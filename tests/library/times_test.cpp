// Time zones, eight-digit dates and NaT in tables in memory.
#include "library/samples.hpp"

namespace tamarack::test {
namespace {

using Texts = std::vector<std::string>;

TEST(TimesInMemory, EightDigitsAreDates) {
  const std::vector<std::int32_t> days{20240227, 20240228, 20240229, 20240301, 20240302};
  const Values y{0, 1, 2, 3, 4};
  const Table table = Table().add("t", days.data(), 5).add("y", y.data(), 5);
  const Model model = fit(ExecutionSpace(), table, Formula("y ~ l(t)"), {.time = "t", .ap = -12});
  EXPECT_THAT(predicted(model, table), is_near(y, 1e-6));
  EXPECT_THAT(predicted(model, Table().add("t", Texts{"2024-03-03"})), is_near({5}, 1e-6));
}

TEST(TimesInMemory, NotATimeIsMissing) {
  const std::vector<std::int64_t> t{0, 1, std::numeric_limits<std::int64_t>::min(), 3, 4};
  const Values y{0, 1, 2, 3, 4};
  Table table;
  table.add("t", t.data(), 5).add("y", y.data(), 5).set_time_units("t", "days since 2024-01-01");
  const Model model = fit(ExecutionSpace(), table, Formula("y ~ l(t)"), {.time = "t", .ap = -12});
  EXPECT_EQ(model.summary(0).dropped, 1);
  EXPECT_NEAR(predicted(model, table)[4], 4, 1e-6);
}

TEST(TimesInMemory, ARowThatRepeatsCountsOnceAndIsPredictedAlike) {
  const Values t{0, 1, 2, 3, 2, 4};
  const Values y{0, 1, 2, 3, 2, 4};
  const Table table = Table().add("t", t.data(), 6).add("y", y.data(), 6);
  const Model model = fit(ExecutionSpace(), table, Formula("y ~ l(lag(y, 1))"), {.time = "t", .ap = -12});
  EXPECT_EQ(model.summary(0).rows, 4);
  EXPECT_NEAR(predicted(model, table)[4], 2, 1e-6);
}

/// Where y is the hour of Paris in winter.
Accumulator hours_in(const std::string& zone) {
  const Values y{6, 12, 18};
  const Texts t{"2024-01-01T06:00+01:00", "2024-01-01T12:00+01:00", "2024-01-01T18:00+01:00"};
  FitOptions options{.time = "t", .ap = -12};
  options.time_zone = zone;
  Accumulator accumulator(Formula("y ~ l(hour(t), min=0, max=24)"), options);
  accumulator.add(ExecutionSpace(), Table().add("t", t).add("y", y.data(), 3));
  return accumulator;
}

TEST(TimesInMemory, AnAccumulatorKeepsItsZoneOrItsOffsets) {
  const ExecutionSpace space;
  const Table summer = Table().add("t", Texts{"2024-07-01T10:00Z"});
  EXPECT_THAT(predicted(hours_in("Europe/Paris").solve(space), summer), is_near({12}, 1e-6));
  Accumulator merged(Formula("y ~ l(hour(t), min=0, max=24)"), {.time = "t", .ap = -12});
  merged.merge(space, hours_in(""));
  EXPECT_THAT([&] { predicted(merged.solve(space), summer); }, fails_with<Error>("--time-zone"));
  EXPECT_THAT([&] { merged.merge(space, hours_in("Europe/Paris")); }, fails_with<UsageError>("time zone"));
  EXPECT_THAT([&] { hours_in("Europe/Atlantis"); }, fails_with<UsageError>("'Europe/Atlantis' is unknown"));
}

}  // namespace
}  // namespace tamarack::test
