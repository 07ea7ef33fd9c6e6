#include "time/calendar.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

/// 1582-10-15, before which the standard calendar is Julian.
constexpr Index first_gregorian_day = -141'427;

constexpr std::array days_before_month{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};

Index divide_down(Index count, Index step) { return count / step - (count % step < 0 ? 1 : 0); }

/// In a calendar that is not Gregorian.
Index day_by_plain_rule(Date date, Calendar calendar) {
  const Index years = date.year - 1970;
  if (calendar == Calendar::days_360) return 360 * years + 30 * (date.month - 1) + date.day - 1;
  const Index common = 365 * years + days_before_month.at(date.month - 1) + date.day - 1;
  const Index februaries = years + (date.month > 2 ? 1 : 0);
  if (calendar == Calendar::no_leap) return common;
  // The Julian 1970 began 13 days late, and its third February was long.
  return common + (calendar == Calendar::all_leap ? februaries : 13 + divide_down(februaries + 1, 4));
}

}  // namespace

std::optional<Calendar> calendar_named(std::string_view name) {
  const std::string word = lower_case(trim(name));
  if (word.empty() || word == "standard" || word == "gregorian") return Calendar::standard;
  if (word == "proleptic_gregorian") return Calendar::proleptic_gregorian;
  if (word == "julian") return Calendar::julian;
  if (word == "noleap" || word == "no_leap" || word == "365_day") return Calendar::no_leap;
  if (word == "all_leap" || word == "366_day") return Calendar::all_leap;
  return word == "360_day" ? std::optional(Calendar::days_360) : std::nullopt;
}

bool count_days_alike(Calendar a, Calendar b) { return a == b || std::max(a, b) <= Calendar::julian; }

Index day_number(Date date, Calendar calendar) {
  if (calendar > Calendar::standard) return day_by_plain_rule(date, calendar);
  const std::chrono::sys_days first = std::chrono::year(date.year) / date.month / 1;
  const Index day = first.time_since_epoch().count() + date.day - 1;
  return calendar == Calendar::standard && day < first_gregorian_day ? day_by_plain_rule(date, Calendar::julian) : day;
}

Date date_of(Index day, Calendar calendar) {
  if (calendar == Calendar::standard)
    calendar = day < first_gregorian_day ? Calendar::julian : Calendar::proleptic_gregorian;
  if (calendar == Calendar::proleptic_gregorian) {
    const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(day))};
    return {static_cast<int>(date.year()), static_cast<int>(static_cast<unsigned>(date.month())),
            static_cast<int>(static_cast<unsigned>(date.day()))};
  }
  // Each guess is right, or a little late.
  Date date{1970 + static_cast<int>(std::floor(static_cast<double>(day + 1) / mean_year_days(calendar)))};
  while (day_by_plain_rule(date, calendar) > day) --date.year;
  date.month = static_cast<int>(std::min<Index>(12, (day - day_by_plain_rule(date, calendar)) / 29 + 1));
  while (day_by_plain_rule(date, calendar) > day) --date.month;
  date.day += static_cast<int>(day - day_by_plain_rule(date, calendar));
  return date;
}

double mean_year_days(Calendar calendar) {
  constexpr std::array days{365.25, 365.25, 365.25, 365.0, 366.0, 360.0};
  return days.at(static_cast<std::size_t>(calendar));
}

double add_months(double time, double months, Calendar calendar) {
  const double rough = time + months * mean_year_days(calendar) / 12 * day_seconds;
  if (!(std::fabs(time) <= furthest_date && std::fabs(rough) <= furthest_date)) return rough;
  const auto day = static_cast<Index>(std::floor(time / day_seconds));
  const Date date = date_of(day, calendar);
  const auto first_of = [&](Index later) {
    const Index month = date.month - 1 + static_cast<Index>(months) + later;
    const Index years = divide_down(month, 12);
    return day_number({date.year + static_cast<int>(years), static_cast<int>(month - 12 * years) + 1}, calendar);
  };
  return time + day_seconds * static_cast<double>(std::min(first_of(0) + date.day, first_of(1)) - 1 - day);
}

}  // namespace tamarack::internal
