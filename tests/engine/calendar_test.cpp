#include "data/grid.hpp"
#include "engine/fixtures.hpp"
#include "time/derive.hpp"

namespace tamarack::internal::test {
namespace {

constexpr std::array all_calendars{Calendar::proleptic_gregorian,
                                   Calendar::standard,
                                   Calendar::julian,
                                   Calendar::no_leap,
                                   Calendar::all_leap,
                                   Calendar::days_360};

int month_days(Date date, Calendar calendar) {
  if (calendar == Calendar::days_360) return 30;
  const bool gregorian =
      calendar == Calendar::proleptic_gregorian || (calendar == Calendar::standard && date.year > 1582);
  const bool by_rule = date.year % 4 == 0 && (!gregorian || date.year % 100 != 0 || date.year % 400 == 0);
  const bool leap = calendar == Calendar::all_leap || (calendar != Calendar::no_leap && by_rule);
  return std::array{31, leap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}.at(date.month - 1);
}

TEST(Calendars, CountDayByDay) {
  for (const Calendar calendar : all_calendars) {
    Date date{1499, 1, 1};
    for (Index day = day_number(date, calendar); date.year < 2110; ++day) {
      ASSERT_TRUE(date_of(day, calendar) == date && day_number(date, calendar) == day)
          << format_time(day_seconds * day, calendar);
      date.day += calendar == Calendar::standard && date == Date{1582, 10, 4} ? 11 : 1;
      if (date.day > month_days(date, calendar)) date = {date.year + date.month / 12, date.month % 12 + 1, 1};
    }
    EXPECT_EQ(day_number({}, calendar), calendar == Calendar::julian ? 13 : 0);
  }
}

Values part_of(const std::string& variable, const Column& times, const TimeUnits& units = {}) {
  Table table;
  table.add("t", times);
  return values_of(derive(Variable::named(variable), table, {"t", {{"t", units}}}));
}

TEST(CalendarParts, UseTheWallClockAsWritten) {
  const Column times = text_column({"2024-02-29T13:30+11:00", "1969-12-31T23:45-08:00"});
  EXPECT_EQ(part_of("hour(t)", times), (Values{13.5, 23.75}));
  EXPECT_EQ(part_of("weekday(t)", times), (Values{3, 2}));
  EXPECT_EQ(part_of("yearday(t)", times), (Values{60, 365}));
  EXPECT_EQ(part_of("month(t)", times), (Values{2, 12}));
  EXPECT_EQ(part_of("year(t)", times), (Values{2024, 1969}));
}

TEST(CalendarParts, FollowCfUnits) {
  // The NCEP reanalysis starts at this hour, which is two days off unless the years before 1582 are Julian.
  EXPECT_EQ(part_of("yearday(t)", Column(Values{17067072}), {"hours since 1-1-1 00:00:0.0", ""}), (Values{1}));
  EXPECT_EQ(part_of("month(t)", Column(Values{59, 60, -1}), {"days since 2000-01-01", "360_day"}), (Values{2, 3, 12}));
  EXPECT_EQ(part_of("hour(t)", Column(Values{45000 + 7.0 / 24}), {"days since 1900-1-1 0:00 +2:00", "noleap"}),
            (Values{7}));
  EXPECT_EQ(part_of("yearday(t)", Column(Values{1, 1.5, 1202, -1}), {"months since 1960-01-01", ""}),
            (Values{32, 46, 61, 335}));
  EXPECT_EQ(part_of("month(t)", Column(std::vector{1979.0F + 1.0F / 12}), {"years since 0-1-1", ""}), (Values{2}));
  for (const char* units :
       {"hours since 19700101T0600", "Hours after 1970-01-01t06:00:00z", "h @ 1970-1-1  6:0:0.0  utc",
        "hours from 197001 060000", "hr ref 1970 6", "hours since 1970-01-01 06:00 -600"})
    EXPECT_EQ(part_of("hour(t)", Column(Values{1}), {units, ""}), (Values{7})) << units;
  EXPECT_THAT([] { part_of("month(t)", Column(Values{1}), {"moons since 1960-01-01", ""}); },
              fails_with("name no exact date"));
  EXPECT_THAT([] { part_of("hour(t)", Column(Values{1})); }, fails_with("hour(t) needs dates"));
}

TEST(Variables, MistakesAreNamed) {
  for (const auto& [term, cause] :
       std::map<std::string, std::string>{{"l(lagg(x, 1))", "did you mean 'lag'"},
                                          {"l(lag(x))", "needs a time"},
                                          {"l(lag(x, 0))", "above 0"},
                                          {"l(lag(x, '5m'))", "'30min'"},
                                          {"l(ewm(x, 2))", "at most 1"},
                                          {"l(hour(log(t)))", "takes dates"},
                                          {"l(ewm(y, 0.5))", "other than through lag"},
                                          {"rbf(x, others='log(y)')", "other than through lag"}}) {
    EXPECT_THAT([text = "y ~ " + term] { Formula::parse(text); }, fails_with<UsageError>(cause));
  }
}

TEST(ArrayGrids, BoxesHoldExactlyTheRowsInOrder) {
  Draws draws(1);
  for (int trial = 0; trial < 200; ++trial) {
    ArrayGrid grid{std::vector<ArrayGrid::Axis>(2 + draws.below(3)), static_cast<int>(draws.below(2))};
    ArrayGrid::Box whole;
    for (ArrayGrid::Axis& axis : grid.axes) whole.push_back({0, axis.size = 1 + draws.below(4)});
    const std::vector<Index> strides = ArrayGrid::strides_in(whole, grid.table_order());
    const Index begin = draws.below(grid.rows());
    const Span rows{begin, begin + draws.below(grid.rows() - begin + 1)};
    std::vector<Index> found;
    for (const ArrayGrid::Box& box : grid.boxes_of(rows)) {
      Index corner = 0;
      for (std::size_t axis = 0; axis < box.size(); ++axis) corner += box[axis].begin * strides[axis];
      for (const Index offset : ArrayGrid::offsets_in(box, grid.table_order(), strides))
        found.push_back(corner + offset);
    }
    EXPECT_EQ(found, list_of(rows));
  }
}

}  // namespace
}  // namespace tamarack::internal::test
