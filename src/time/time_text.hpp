// Times as people and the CF conventions write them.
#pragma once

#include <string>

#include "time/calendar.hpp"

namespace tamarack::internal {

/// A number, or seconds since 1970.
struct Time {
  enum class Form : std::uint8_t { invalid, number, wall_clock, with_offset };
  Form form = Form::invalid;
  double value = missing;
  double wall = missing;  ///< the value, had it no offset
};

/// A number, or ISO 8601. With no calendar, a month may have any day up to the 31st.
Time parse_time(std::string_view text, std::optional<Calendar> calendar);

/// The date in CF's "hours since 1-1-1 0:0:0", whose fields need no leading zeros.
Time parse_epoch(std::string_view text, Calendar calendar);

/// The start of the day that a number spells as YYYYMMDD, or NaN.
double eight_digit_date(double number);

/// Seconds ahead of UTC, such as "+02:00".
std::string format_offset(double offset);

/// ISO 8601, as short as the time allows.
std::string format_time(double wall, Calendar calendar);

}  // namespace tamarack::internal
