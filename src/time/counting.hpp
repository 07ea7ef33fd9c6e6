// CF's units of time, such as "days since 1970-01-01".
#pragma once

#include "time/time.hpp"

namespace tamarack::internal {

/// Whether units have that form, be their words known or not.
bool counts_from_a_time(const std::string& units);

/// The meaning of a column's numbers. They stay plain numbers where the units tell no dates.
struct Counting {
  /// `knows_rarer_dates` is as in TimeRules.
  Counting(const TimeUnits* units, bool knows_rarer_dates);

  [[nodiscard]] bool tells_dates() const { return epoch.form != Time::Form::number; }

  /// If it counts `months`. A fraction is that share of its own month.
  [[nodiscard]] double wall_after(double count) const;

  [[nodiscard]] double count_at(double instant) const;

  double unit = 1;    ///< in seconds; NaN if it counts months
  double months = 0;  ///< of the calendar in a unit, if they differ in length
  Time epoch{Time::Form::number, 0, 0};
  Calendar calendar = Calendar::proleptic_gregorian;
};

}  // namespace tamarack::internal
