#include "table/time.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack {
namespace {

struct Time {
  enum class Form : std::uint8_t { invalid, number, wall_clock, with_offset };
  Form form = Form::invalid;
  double value = missing;
};

/// YYYY-MM[-DD[(T| )hh[:mm[:ss[.s]]][Z|±hh[[:]mm]]]]
class IsoReader {
 public:
  explicit IsoReader(std::string_view text) : rest_(text) {}

  Time read() {
    const int year = digits(4, 9999);
    valid_ = accept("-") && valid_;
    const auto month = static_cast<unsigned>(digits(2, 12));
    const auto day = static_cast<unsigned>(accept("-") ? digits(2, 31) : 1);
    const std::chrono::year_month_day date{std::chrono::year(year), std::chrono::month(month), std::chrono::day(day)};
    if (!valid_ || !date.ok()) return {};
    double seconds = 86400.0 * static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
    if (accept("T ")) seconds += time_of_day();
    const bool has_offset = !rest_.empty();
    if (has_offset) seconds -= offset();
    if (!valid_ || !rest_.empty()) return {};
    return {has_offset ? Time::Form::with_offset : Time::Form::wall_clock, seconds};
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
    for (; count > 0 && at_digit(); --count, rest_.remove_prefix(1)) value = 10 * value + (rest_[0] - '0');
    valid_ = valid_ && count == 0 && value <= most;
    return value;
  }

  double time_of_day() {
    double seconds = 3600.0 * digits(2, 24);
    if (accept(":")) seconds += 60.0 * digits(2, 59);
    if (accept(":")) seconds += digits(2, 60);
    if (!accept(".,")) return seconds;
    for (int place = 1; at_digit(); ++place) seconds += digits(1, 9) * std::pow(10.0, -place);
    return seconds;
  }

  double offset() {
    accept(" ");
    if (accept("Z")) return 0;
    const double sign = rest_.starts_with('-') ? -1 : 1;
    valid_ = accept("+-") && valid_;
    const double hours = digits(2, 23);
    return sign * (3600 * hours + (accept(":") || at_digit() ? 60 * digits(2, 59) : 0));
  }

  std::string_view rest_;
  bool valid_ = true;
};

Time parse_time(std::string_view text) {
  if (const auto number = parse_number(trim(text))) return {Time::Form::number, *number};
  return IsoReader(trim(text)).read();
}

}  // namespace

Column as_times(const Column& column, const std::string& name) {
  if (!column.is_text()) return column;
  std::vector<Time> parsed(column.texts().size());
  std::ranges::transform(column.texts(), parsed.begin(), parse_time);
  std::vector<double> times(column.size(), missing);
  std::optional<std::size_t> first;
  for (Index row = 0; row < column.size(); ++row) {
    if (std::isnan(column.value(row))) continue;
    const auto code = static_cast<std::size_t>(column.value(row));
    first = first.value_or(code);
    if (parsed[code].form == Time::Form::invalid || parsed[code].form != parsed[*first].form) {
      throw Error("the time column " + in_quotes(name) + " has " + in_quotes(column.texts()[code]) + " in row " +
                  std::to_string(row + 1) +
                  (parsed[code].form == Time::Form::invalid
                       ? ", which is neither a number nor an ISO 8601 time such as 2024-01-31T13:30"
                       : ", which cannot be ordered with " + in_quotes(column.texts()[*first])));
    }
    times[row] = parsed[code].value;
  }
  return Column(std::move(times));
}

}  // namespace tamarack
