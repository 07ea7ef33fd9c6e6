#include "table/time.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

struct Time {
  enum class Form : std::uint8_t { invalid, number, wall_clock, with_offset };
  Form form = Form::invalid;
  double value = missing;
  double wall = missing;  ///< the value, had it no offset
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
  if (const auto number = parse_number(trim(text))) return {Time::Form::number, *number, *number};
  return IsoReader(trim(text)).read();
}

/// A column's times on the clock that `member` names, and the form that they all have.
std::pair<Column, Time::Form> read_times(const Column& column, const std::string& name, double Time::* member) {
  if (!column.is_text()) return {column, Time::Form::number};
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
                  column.origin().describe(row) +
                  (parsed[code].form == Time::Form::invalid
                       ? ", which is neither a number nor an ISO 8601 time such as 2024-01-31T13:30"
                       : ", which cannot be ordered with " + in_quotes(column.texts()[*first])));
    }
    times[row] = parsed[code].*member;
  }
  return {Column(std::move(times)), first ? parsed[*first].form : Time::Form::invalid};
}

/// Clears the rows that are not on one side of a bound.
void keep_side(const Column& column, const std::string& name, const std::string& text, bool before,
               RowSelection& selected) {
  const Time bound = parse_time(text);
  if (bound.form == Time::Form::invalid || std::isnan(bound.value)) {
    throw UsageError(in_quotes(text) + " is neither a number nor an ISO 8601 time such as 2024-01-31T13:30");
  }
  const bool on_wall = bound.form == Time::Form::wall_clock;
  const auto [times, form] = read_times(column, name, on_wall ? &Time::wall : &Time::value);
  if (form != bound.form && form != Time::Form::invalid && !(on_wall && form == Time::Form::with_offset)) {
    constexpr std::array kinds{"", "numbers", "dates with no offset", "dates"};
    throw Error(in_quotes(text) + " cannot be compared with the time column " + in_quotes(name) + ", which has " +
                kinds.at(static_cast<std::size_t>(form)));
  }
  for (Index row = 0; row < column.size(); ++row) {
    if (!(before ? times.value(row) < bound.value : times.value(row) >= bound.value)) selected[row] = false;
  }
}

}  // namespace

Column as_times(const Column& column, const std::string& name) { return read_times(column, name, &Time::value).first; }

RowSelection rows_between(const Column& column, const std::string& name, const std::optional<std::string>& from,
                          const std::optional<std::string>& until) {
  RowSelection selected(column.size(), true);
  if (from) keep_side(column, name, *from, false, selected);
  if (until) keep_side(column, name, *until, true, selected);
  return selected;
}

}  // namespace tamarack::internal
