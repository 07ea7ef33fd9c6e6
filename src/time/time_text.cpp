#include "time/time_text.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ctime>

#include <fmt/format.h>
#include <tamarack/error.hpp>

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
    if (accept("T ") && at_digit()) seconds += time_of_day();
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
    if (rest_ == "Z" || rest_ == "UTC" || rest_ == "GMT") {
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

std::optional<std::string> read_by_format(const std::string& text, const std::string& format) {
  std::tm fields{};
  fields.tm_mday = 1;
  fields.tm_year = 70;
  // strptime has no fraction of a second.
  const std::size_t at = format.find("%f");
  const char* end = strptime(text.c_str(), format.substr(0, at).c_str(), &fields);
  std::string fraction;
  if (end != nullptr && at != std::string::npos) {
    fraction = "." + std::string(end, std::strspn(end, "0123456789"));
    end = strptime(end + fraction.size() - 1, format.substr(at + 2).c_str(), &fields);
  }
  const bool short_year = format.find("%Y") != std::string::npos && fields.tm_year + 1900 < 100;
  if (end == nullptr || *end != '\0' || short_year) return std::nullopt;
  std::string iso = fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", fields.tm_year + 1900, fields.tm_mon + 1,
                                fields.tm_mday, fields.tm_hour, fields.tm_min, fields.tm_sec) +
                    fraction;
  if (format.find("%z") == std::string::npos) return iso;
  return iso + format_offset(static_cast<double>(fields.tm_gmtoff));
}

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

void check_date_format(const std::string& format) {
  constexpr std::string_view understood = "YymdebBhjaAHIpMSfzFTRD%";
  for (std::size_t at = format.find('%'); at != std::string::npos; at = format.find('%', at + 2)) {
    if (understood.find(format[at + 1]) != std::string_view::npos) continue;
    throw UsageError("a date format cannot have " + in_quotes(format.substr(at, 2)) +
                     "; the letters that may follow % are " + std::string(understood));
  }
  const auto has = [&](const char* field) { return format.find(field) != std::string::npos; };
  if (has("%I") != has("%p") || (has("%f") && has("%p"))) {
    throw UsageError("in a date format, AM and PM (%p) go with the hours 1 to 12 (%I), and with no %f");
  }
}

std::optional<std::string> restate_time(const std::string& text, const std::string& format) {
  if (auto iso = format.empty() ? std::nullopt : read_by_format(text, format)) return iso;
  const Time::Form form = parse_time(text, std::nullopt).form;
  return form == Time::Form::invalid || (form == Time::Form::number && !format.empty()) ? std::nullopt
                                                                                        : std::optional(text);
}

Column restate_times(const Column& column, const std::string& name, const std::string& format,
                     const std::string& source) {
  if (!column.is_text() && format.empty()) return column;
  const Column written = column.as_text();
  const auto* codes = static_cast<const std::int32_t*>(written.view().data);
  TextColumnBuilder restated;
  for (const std::string& text : written.texts()) {
    const std::optional<std::string> time = restate_time(text, format);
    if (!time) {
      const Index row = std::find(codes, codes + written.size(), &text - written.texts().data()) - codes;
      throw Error(source + ", row " + column.origin().describe(row) + ": column " + in_quotes(name) + " has " +
                  in_quotes(text) + why_no_time(text, format));
    }
    if (!format.empty()) restated.add(*time);
  }
  if (format.empty()) return column;
  const Column distinct = std::move(restated).finish();
  std::vector<std::int32_t> recoded(written.size());
  std::transform(codes, codes + written.size(), recoded.begin(),
                 [&](std::int32_t code) { return code < 0 ? -1 : static_cast<std::int32_t>(distinct.value(code)); });
  return {std::move(recoded), distinct.texts()};
}

std::string why_no_time(const std::string& text, const std::string& format) {
  if (!format.empty()) return ", which does not fit the date format " + in_quotes(format);
  const std::size_t mark = text.find_first_not_of("0123456789");
  if (mark > 0 && mark <= 2 && std::string_view("/.-").find(text[mark]) != std::string_view::npos &&
      std::ranges::count(text, text[mark]) >= 2) {
    return fmt::format(
        ", where the order of day and month is ambiguous; state it, as in --date-format '%d{0}%m{0}%Y{1}'", text[mark],
        text.find(':') == std::string::npos ? "" : " %H:%M");
  }
  return ", which is neither a number nor an ISO 8601 time such as 2024-01-31T13:30; --date-format reads others";
}

}  // namespace tamarack::internal
