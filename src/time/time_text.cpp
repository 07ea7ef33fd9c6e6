#include "time/time_text.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

/// YYYY-MM[-DD[(T| )hh[:mm[:ss]][.f][Z|±hh[[:]mm]]]], or with slashes in the date.
class IsoReader {
 public:
  IsoReader(std::string_view text, bool padded) : rest_(text), padded_(padded) {}

  Time read(std::optional<Calendar> calendar) {
    const int sign = !padded_ && accept("-") ? -1 : 1;
    Date date{sign * digits(4, 9999)};
    valid_ = accept("-/") && valid_;
    date.month = digits(2, 12);
    date.day = accept("-/") ? digits(2, 31) : 1;
    if (!valid_ || date.month == 0 || date.day == 0 || (calendar && !exists(date, *calendar))) return {};
    double seconds = day_seconds * static_cast<double>(day_number(date, calendar.value_or(Calendar::days_360)));
    if (accept("Tt ") && at_digit()) seconds += time_of_day();
    const bool has_offset = !rest_.empty();
    const double ahead = has_offset ? offset() : 0;
    if (!valid_ || !rest_.empty()) return {};
    return {has_offset ? Time::Form::with_offset : Time::Form::wall_clock, seconds - ahead, seconds};
  }

 private:
  bool accept(std::string_view symbols) {
    const bool found = !rest_.empty() && symbols.find(rest_[0]) != std::string_view::npos;
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  [[nodiscard]] bool at_digit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }

  int digits(int count, int most) {
    int value = 0;
    valid_ = valid_ && at_digit();
    for (; count > 0 && at_digit(); --count, rest_.remove_prefix(1)) value = 10 * value + (rest_[0] - '0');
    valid_ = valid_ && (count == 0 || !padded_) && value <= most;
    return value;
  }

  double time_of_day() {
    const int hour = digits(2, 24);
    double unit = 3600;
    double rest = 0;
    for (const int most : {59, 60}) {
      if (!accept(":")) break;
      unit /= 60;
      rest += unit * digits(2, most);
    }
    if (accept(".,")) rest += fraction_of(unit);
    valid_ = valid_ && (hour < 24 || rest == 0);
    return 3600.0 * hour + rest;
  }

  /// One division, so that a tenth of an hour is exactly six minutes.
  double fraction_of(double unit) {
    double numerator = 0;
    double denominator = 1;
    while (at_digit()) {
      const int digit = digits(1, 9);
      if (denominator >= 1e12) continue;
      numerator = 10 * numerator + digit;
      denominator *= 10;
    }
    return numerator * unit / denominator;
  }

  double offset() {
    accept(" ");
    if (rest_ == "Z" || rest_ == "z" || rest_ == "UTC" || rest_ == "GMT") {
      rest_ = {};
      return 0;
    }
    const double sign = rest_.starts_with('-') ? -1 : 1;
    valid_ = (accept("+-") || !padded_) && valid_;
    const double hours = digits(2, 23);
    return sign * (3600 * hours + (accept(":") || at_digit() ? 60 * digits(2, 59) : 0));
  }

  std::string_view rest_;
  bool padded_;
  bool valid_ = true;
};

}  // namespace

Time parse_time(std::string_view text, std::optional<Calendar> calendar) {
  if (const auto number = parse_number(trim(text))) return {Time::Form::number, *number, *number};
  return IsoReader(trim(text), true).read(calendar);
}

Time parse_epoch(std::string_view text, Calendar calendar) { return IsoReader(trim(text), false).read(calendar); }

double eight_digit_date(double number) {
  if (!(number >= 1e7 && number < 1e8) || number != std::floor(number)) return missing;
  const auto digits = static_cast<int>(number);
  const Date date{digits / 10'000, digits / 100 % 100, digits % 100};
  if (date.month < 1 || date.month > 12 || !exists(date, Calendar::proleptic_gregorian)) return missing;
  return day_seconds * static_cast<double>(day_number(date, Calendar::proleptic_gregorian));
}

std::string format_offset(double offset) {
  const double minutes = std::round(std::fabs(offset) / 60);
  return fmt::format("{}{:02.0f}:{:02.0f}", offset < 0 ? '-' : '+', std::floor(minutes / 60), std::fmod(minutes, 60));
}

std::string format_time(double wall, Calendar calendar) {
  if (!(std::fabs(wall) <= furthest_date)) return format_number(wall);
  const double milliseconds = std::round(1000 * wall);
  const double day = std::floor(milliseconds / (1000 * day_seconds));
  const auto rest = static_cast<int>(milliseconds - 1000 * day_seconds * day);
  const Date date = date_of(static_cast<Index>(day), calendar);
  std::string text = fmt::format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
  if (rest > 0) text += fmt::format("T{:02}:{:02}:{:02}", rest / 3'600'000, rest / 60'000 % 60, rest / 1000 % 60);
  return rest % 1000 > 0 ? text + fmt::format(".{:03}", rest % 1000) : text;
}

}  // namespace tamarack::internal
