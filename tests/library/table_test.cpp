// Columns as Arrow lays them out.
#include "library/samples.hpp"

namespace tamarack::test {
namespace {

TEST(ArrowColumns, InvalidRowsAreMissingInEveryType) {
  const Values y{1, 2, 1e9, 3, 4, 5, 6, 7, 1e9, 8};
  const std::vector<std::int64_t> x{1, 2, 0, 3, 4, 5, 6, 7, 0, 8};
  const std::vector<std::int32_t> codes{0, 1, 0, 0, 1, 0, 1, 0, 1, 1};
  const std::array<std::uint8_t, 2> valid{0b11111011, 0b10};
  for (const std::string column : {"x", "y", "c"}) {
    Table table;
    table.add("x", x.data(), 10).add("y", y.data(), 10).add("c", codes.data(), 10, {"a", "b", "unused"});
    table.set_validity(column, valid.data());
    const Model model = fit(ExecutionSpace(), table, Formula("y ~ l(x) + c(c)"), {.ap = -12});
    EXPECT_EQ(model.summary(0).dropped, 2) << column;
    EXPECT_EQ(model.summary(0).coefficients.size(), 4);
    EXPECT_NEAR(predicted(model, table)[9], 8, 1e-6);
  }
  EXPECT_THAT([&] { Table().add("c", codes.data(), 10, {"a"}); }, fails_with<UsageError>("past its dictionary"));
  EXPECT_THAT([&] { Table().set_validity("c", valid.data()); }, fails_with<UsageError>("no column 'c'"));
}

TEST(ArrowColumns, TimestampsAreDates) {
  // From 2024-01-01T00:00, a Monday, every six hours.
  std::vector<std::int64_t> microseconds;
  Values y;
  for (int step = 0; step < 56; ++step) {
    microseconds.push_back((std::int64_t{1704067200} + std::int64_t{21600} * step) * 1'000'000);
    y.push_back(step / 4 % 7 == 5 ? 10 : 0);
  }
  Table table;
  table.add("t", microseconds.data(), 56).add("y", y.data(), 56).set_time_units("t", "microseconds since 1970-01-01");
  const Model model = fit(ExecutionSpace(), table, Formula("y ~ c(weekday(t))"), {.time = "t", .ap = -12});
  EXPECT_THAT(predicted(model, Table().add("t", std::vector<std::string>{"2025-03-01", "2025-03-02"})),
              is_near({10, 0}, 1e-6));
  EXPECT_THAT([&] { table.set_time_units("t", "fortnights"); }, fails_with<UsageError>("'fortnights"));
}

}  // namespace
}  // namespace tamarack::test
