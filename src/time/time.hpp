#pragma once

#include <map>
#include <optional>
#include <string>

#include "data/grouping.hpp"
#include "time/time_text.hpp"
#include "time/zone.hpp"

namespace tamarack::internal {

/// A column's `units` and `calendar`, as the CF conventions write them.
struct TimeUnits {
  /// Stands for dates that were text, and so count in seconds since 1970.
  static TimeUnits of_text(bool with_offsets) {
    return {with_offsets ? "ISO 8601 with offsets" : "ISO 8601", "proleptic_gregorian"};
  }
  [[nodiscard]] bool is_text() const { return units.starts_with("ISO 8601"); }

  bool operator==(const TimeUnits&) const = default;

  std::string units;
  std::string calendar;
};

using UnitsByColumn = std::map<std::string, TimeUnits>;

/// The offsets from UTC, in seconds, that a column's times have, in rising order. A map of sets crashes Clang 15 under
/// HIP.
using OffsetsByColumn = std::map<std::string, std::vector<double>>;

void join_offsets(OffsetsByColumn& all, const OffsetsByColumn& more);

/// NumPy's NaT, which xarray and pandas leave among 64-bit counts of time.
inline constexpr std::int64_t not_a_time = std::numeric_limits<std::int64_t>::min();

/// One end of a span of time.
struct Bound {
  double value = missing;
  bool on_wall = false;
};

/// A column's times: plain numbers, or dates as seconds since 1970.
struct Times {
  [[nodiscard]] bool are_dates() const { return form > Time::Form::number; }
  [[nodiscard]] const Column& on(bool wall_clock) const { return wall_clock ? wall : instants; }

  /// Throws unless there are dates, or no values. `user` is what needs them.
  void require_dates(const std::string& user) const;

  /// A number in the column's units, or ISO 8601. One with no offset is on the wall clock.
  [[nodiscard]] Bound bound(const std::string& text) const;

  /// Dates as ISO 8601, on the wall clock. In a zone they have its offsets.
  [[nodiscard]] Column as_text() const;

  /// The rows from `from` on and before `until`. A row with no time is not among them.
  [[nodiscard]] RowSelection between(const std::optional<Bound>& from, const std::optional<Bound>& until) const;

  std::string name;
  Column instants;
  Column wall;
  Time::Form form = Time::Form::invalid;  ///< so it stays for text with no values
  Calendar calendar = Calendar::proleptic_gregorian;
  double unit = missing;  ///< what 1 in the column's own numbers stands for; NaN for dates in text or in months
  double epoch = 0;
  std::string units;
  TimeZone zone{};  ///< whose wall clock it is, if one is stated
};

/// What a formula and its options say of how times are read.
struct TimeRules {
  TimeZone zone{};
  bool knows_rarer_dates = false;  ///< eight digits, calendar months and packed epochs, which rules 1 takes for numbers
  bool time_is_input = false;      ///< so that training recorded whether it had dates
};

/// The columns of one block that have been read as times, each with the units that it was read in.
struct TimeCache {
  std::vector<std::pair<TimeUnits, Times>> entries;
};

/// How a table's columns tell time, and how those did that a model was trained on.
struct TimeEncoding {
  /// An error names the row of a value that is no time.
  [[nodiscard]] Times times(const Column& column, const std::string& name) const;

  /// None where the values are mere labels.
  [[nodiscard]] std::optional<Times> times_if_any(const Column& column, const std::string& name) const;

  /// The times, to be set beside those of training. Throws if they cannot be.
  [[nodiscard]] Times times_as_trained(const Column& column, const std::string& name) const;

  /// A numeric input. Times come in the units of training.
  [[nodiscard]] Column numbers(const Column& column, const std::string& name) const;

  /// A column's counts in other units. Throws unless both tell dates, in calendars that count days alike.
  [[nodiscard]] Column recounted(const Column& column, const std::string& name, const TimeUnits& units) const;

  [[nodiscard]] Calendar calendar_of(const std::string& name) const;

  /// For columns that `numbers` has put in the units of training.
  [[nodiscard]] TimeEncoding as_trained() const;

  std::string time;  ///< the one column whose dates in text count as numbers
  UnitsByColumn own{};
  std::optional<UnitsByColumn> trained{};
  TimeZone zone{};
  bool has_eight_digits = false;  ///< the time column's numbers are dates, written YYYYMMDD

  /// The rows, by their origin and in order, that are in the second showing of a time which the zone's clocks repeat.
  std::shared_ptr<const std::vector<Index>> second_showings{};
  bool knows_rarer_dates = true;  ///< as in TimeRules
};

/// Throws a UsageError unless a bound is a number or ISO 8601.
void require_time(const std::string& bound, std::optional<Calendar> calendar = {});

/// Picks the rows of a table that a job works on. The others serve only as history.
using RowSelector = std::function<RowSelection(const Table&)>;

/// By the time column. An empty bound is open, and with two such there is no selector.
RowSelector rows_between(const TimeEncoding& time_encoding, const std::string& from, const std::string& until);

}  // namespace tamarack::internal
