// The calendars of the CF conventions. Days count from 1970-01-01: the Gregorian one in the three real calendars, and
// their own in the others.
#pragma once

#include <optional>
#include <string_view>

#include "core/index.hpp"

namespace tamarack::internal {

enum class Calendar : std::uint8_t { proleptic_gregorian, standard, julian, no_leap, all_leap, days_360 };

inline constexpr double day_seconds = 86400;

/// No date lies further from 1970, in seconds: about 31,000 years.
inline constexpr double furthest_date = 1e12;

struct Date {
  int year = 1970;
  int month = 1;
  int day = 1;
  bool operator==(const Date&) const = default;
};

std::optional<Calendar> calendar_named(std::string_view name);

/// Whether a day's number means the same day in both.
bool count_days_alike(Calendar a, Calendar b);

/// A day past its month's end counts on into the next.
Index day_number(Date date, Calendar calendar);
Date date_of(Index day, Calendar calendar);

inline bool exists(Date date, Calendar calendar) { return date_of(day_number(date, calendar), calendar) == date; }

double mean_year_days(Calendar calendar);

/// The same day and time of another month, or of its last day if it is shorter. Times are in seconds.
double add_months(double time, double months, Calendar calendar);

}  // namespace tamarack::internal
