#include "time/date_format.hpp"

#include <array>
#include <cstring>
#include <ctime>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "time/time_text.hpp"

namespace tamarack::internal {
namespace {

constexpr Calendar gregorian = Calendar::proleptic_gregorian;

/// With one letter for each meaning, as in the C locale.
std::string in_single_fields(const std::string& format) {
  constexpr std::string_view letters = "cDxFrRTXehBAklPnt";
  constexpr std::array<std::string_view, letters.size()> meanings{"%a %b %d %H:%M:%S %Y",
                                                                  "%m/%d/%y",
                                                                  "%m/%d/%y",
                                                                  "%Y-%m-%d",
                                                                  "%I:%M:%S %p",
                                                                  "%H:%M",
                                                                  "%H:%M:%S",
                                                                  "%H:%M:%S",
                                                                  "%d",
                                                                  "%b",
                                                                  "%b",
                                                                  "%a",
                                                                  "%H",
                                                                  "%I",
                                                                  "%p",
                                                                  " ",
                                                                  " "};
  std::string single;
  for (std::size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%') {
      single += format[at];
      continue;
    }
    at = std::min(format.find_first_not_of("EO-_", at + 1), format.size());
    const std::size_t known = letters.find(format[at]);
    single += known == std::string_view::npos ? "%" + format.substr(at, 1) : std::string(meanings.at(known));
  }
  return single;
}

/// Only the names that have one usual meaning: CST, IST and BST each have several.
std::optional<double> offset_of_zone(const std::string& name) {
  constexpr std::array<std::pair<std::string_view, int>, 11> zones{{{"z ut utc gmt wet", 0},
                                                                    {"west cet mez", 1},
                                                                    {"cest mesz eet", 2},
                                                                    {"eest", 3},
                                                                    {"aest", 10},
                                                                    {"aedt", 11},
                                                                    {"edt", -4},
                                                                    {"est cdt", -5},
                                                                    {"mdt", -6},
                                                                    {"mst pdt", -7},
                                                                    {"pst", -8}}};
  for (const auto& [names, hours] : zones) {
    if (std::ranges::count(split(names, ' '), lower_case(name)) > 0) return 3600.0 * hours;
  }
  return std::nullopt;
}

/// Reads a field at a time, since strptime refuses 24:00, has no fractions, and drops ISO weeks and zones' names.
class FormatReader {
 public:
  explicit FormatReader(const std::string& text) : rest_(text.c_str()) { numbers_.fill(-1); }

  std::optional<std::string> read(const std::string& format) {
    bool follows_digits = false;
    for (std::size_t at = 0; rest_ != nullptr && at < format.size(); ++at) {
      const bool is_field = format[at] == '%' && format[at + 1] != '%';
      at += format[at] == '%' ? 1 : 0;
      const bool is_number = is_field && numeric_fields.find(format[at]) != std::string_view::npos;
      if (is_number) {
        read_digits(format[at], follows_digits);
      } else if (is_field) {
        read_other(format[at], at + 1 == format.size());
      } else if (format[at] == ' ') {
        // Or "%y %H" would read 2023 as 23:00 in 2020.
        rest_ = follows_digits && *rest_ >= '0' && *rest_ <= '9' ? nullptr : rest_ + std::strspn(rest_, " \t");
      } else {
        rest_ = *rest_ == format[at] ? rest_ + 1 : nullptr;
      }
      follows_digits = is_number;
    }
    return rest_ != nullptr && *rest_ == '\0' ? as_iso() : std::nullopt;
  }

 private:
  static constexpr std::string_view numeric_fields = "YGCygmdjHIMSUWVuw";

  [[nodiscard]] int number(char field, int otherwise = -1) const {
    const int value = numbers_.at(numeric_fields.find(field));
    return value < 0 ? otherwise : value;
  }
  void set(char field, int value) { numbers_.at(numeric_fields.find(field)) = value; }

  /// Where two numbers touch, the second needs all its digits: 130 may be 1:30 or 13:00.
  void read_digits(char field, bool follows_digits) {
    constexpr std::array<int, numeric_fields.size()> least{100, 100, 0, 0, 0, 1, 1, 1, 0, 1, 0, 0, 0, 0, 1, 1, 0};
    constexpr std::array<int, numeric_fields.size()> most{9999, 9999, 99, 99, 99, 12, 31, 366, 24,
                                                          12,   59,   60, 53, 53, 53, 7,  6};
    const std::size_t kind = numeric_fields.find(field);
    rest_ += std::strspn(rest_, " ");
    const std::size_t width = std::to_string(most.at(kind)).size();
    const std::size_t count = std::min(width, std::strspn(rest_, "0123456789"));
    const auto value = static_cast<int>(parse_number({rest_, count}).value_or(-1));
    set(field, value);
    const bool fits = value >= least.at(kind) && value <= most.at(kind) && (count == width || !follows_digits);
    rest_ = fits ? rest_ + count : nullptr;
  }

  std::string take(const char* letters) {
    std::string taken(rest_, std::strspn(rest_, letters));
    rest_ += taken.size();
    return taken;
  }

  void read_other(char field, bool is_last) {
    bool fits = true;
    if (field == 'f') {
      fraction_ = "." + take("0123456789");
    } else if (field == 's') {
      unix_seconds_ = parse_number(take(is_last ? "+-0123456789.eE" : "+-0123456789"));
      fits = unix_seconds_.has_value();
      offset_ = 0;
    } else if (field == 'Z') {
      offset_ = offset_of_zone(take("ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
      fits = offset_.has_value();
    } else if (field == 'p') {
      const std::string half = lower_case(take("AaPpMm"));
      is_afternoon_ = half == "pm";
      fits = is_afternoon_ || half == "am";
    } else {
      std::tm fields{};
      rest_ = strptime(rest_, std::array{'%', field, '\0'}.data(), &fields);
      if (field == 'b') set('m', fields.tm_mon + 1);
      if (field == 'a') set('w', fields.tm_wday);
      if (field == 'z') offset_ = static_cast<double>(fields.tm_gmtoff);
    }
    if (!fits) rest_ = nullptr;
  }

  [[nodiscard]] int year(char whole, char last_digits) const {
    const int last = number(last_digits);
    return number(whole, last < 0 ? 100 * number('C', 0) : 100 * number('C', last < 69 ? 20 : 19) + last);
  }

  /// None for a week or a day that the year lacks.
  [[nodiscard]] std::optional<Date> date() const {
    const int stated = year('Y', 'y');
    const int own = stated > 0 ? stated : 1970;
    if (number('d') > 0 || std::max({number('j'), number('U'), number('W'), number('V')}) < 0)
      return Date{own, number('m', 1), number('d', 1)};
    const auto since_monday = [](Index day) { return ((day + 3) % 7 + 7) % 7; };
    const int weekday = (number('u', number('w', number('U') < 0 ? 1 : 0)) + 6) % 7;
    if (number('V') > 0) {
      // The first week has the 4th of January, and a week belongs to the year of its Thursday.
      const Index fourth = day_number({year('G', 'g'), 1, 4}, gregorian);
      const Index monday = fourth - since_monday(fourth) + 7 * (number('V') - 1);
      if (date_of(monday + 3, gregorian).year != year('G', 'g')) return std::nullopt;
      return date_of(monday + weekday, gregorian);
    }
    const Index first = day_number({own, 1, 1}, gregorian);
    const int start = number('U') < 0 ? 0 : 6;
    const Index in_weeks =
        (7 + start - since_monday(first)) % 7 + 7 * (number('U', number('W')) - 1) + (7 + weekday - start) % 7;
    const Date found = date_of(first + (number('j') > 0 ? number('j') - 1 : in_weeks), gregorian);
    return number('j') > 0 && found.year != own ? std::nullopt : std::optional(found);
  }

  [[nodiscard]] std::optional<std::string> as_iso() const {
    std::optional<Date> day = date();
    int hour = number('I') > 0 ? number('I') % 12 + (is_afternoon_ ? 12 : 0) : number('H', 0);
    std::array rest{number('M', 0), number('S', 0)};
    std::string fraction = fraction_;
    if (unix_seconds_) {
      // The years 1000 to 9999, so that milliseconds are not taken for seconds.
      if (!(*unix_seconds_ > -3.06e10 && *unix_seconds_ < 2.534e11)) return std::nullopt;
      const double whole = std::floor(*unix_seconds_);
      const double days = std::floor(whole / day_seconds);
      const auto seconds = static_cast<int>(whole - days * day_seconds);
      day = date_of(static_cast<Index>(days), gregorian);
      hour = seconds / 3600;
      rest = {seconds / 60 % 60, seconds % 60};
      if (*unix_seconds_ > whole)
        fraction = fmt::format("{:.6f}", std::min(*unix_seconds_ - whole, 0.999999)).substr(1);
    }
    if (!day) return std::nullopt;
    if (hour == 24) {
      const bool is_later = rest[0] + rest[1] > 0 || fraction.find_first_not_of(".0") != std::string::npos;
      if (is_later || !exists(*day, gregorian)) return std::nullopt;
      day = date_of(day_number(*day, gregorian) + 1, gregorian);
      hour = 0;
    }
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}{}", day->year, day->month, day->day, hour, rest[0],
                       rest[1], fraction, offset_ ? format_offset(*offset_) : "");
  }

  const char* rest_;  ///< null once the text does not fit
  std::array<int, numeric_fields.size()> numbers_{};
  std::string fraction_;
  std::optional<double> offset_;
  std::optional<double> unix_seconds_;
  bool is_afternoon_ = false;
};

std::optional<std::string> read_by_format(const std::string& text, const std::string& format) {
  return FormatReader(text).read(in_single_fields(format));
}

/// Those of the usual formats that a text fits.
std::vector<std::string> formats_that_fit(const std::string& text) {
  std::vector<std::string> formats;
  for (const char* order :
       {"%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%Y/%m/%d", "%d/%b/%Y", "%d/%b/%y", "%b %d, %Y"}) {
    for (const char mark : {'/', '.', '-', ' '}) {
      for (const char* clock : {"", " %H", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"}) {
        std::string format = std::string(order) + clock;
        std::ranges::replace(format, '/', mark);
        const bool is_new = std::ranges::count(formats, format) == 0;
        if (is_new && (mark != ' ' || text.find(' ') < 5) && read_by_format(text, format)) formats.push_back(format);
      }
    }
  }
  return formats;
}

/// As it is, unless the two are a day and a time of that day.
std::string day_and_clock(const std::string& day, const std::string& clock) {
  const Time start = parse_time(day, gregorian);
  const double midnight = start.form == Time::Form::number ? eight_digit_date(start.value) : start.wall;
  if (std::fmod(midnight, day_seconds) != 0 || start.form == Time::Form::with_offset) return day + " " + clock;
  const bool is_short = std::min(clock.find_first_not_of("0123456789"), clock.size()) == 1;
  std::string joined = format_time(midnight, gregorian) + (is_short ? "T0" : "T") + clock;
  const Time time = parse_time(joined, gregorian);
  // A spreadsheet's 0.5 is noon, and ISO 8601's is half past midnight.
  if (time.form == Time::Form::invalid || clock.find('.') < clock.find(':')) return day + " at " + clock;
  if (time.form == Time::Form::with_offset || time.wall < midnight + day_seconds) return joined;
  return format_time(time.wall, gregorian) + "T00:00" + (std::ranges::count(clock, ':') > 1 ? ":00" : "");
}

}  // namespace

void check_date_format(const std::string& format) {
  constexpr std::string_view understood = "YGCygmdjHIMSUWVuwbapfszZ%";
  const std::string single = in_single_fields(format);
  std::string fields;
  for (std::size_t at = single.find('%'); at != std::string::npos; at = single.find('%', at + 2)) {
    fields += single[at + 1];
    if (understood.find(fields.back()) == std::string_view::npos)
      throw UsageError("a date format cannot have " + in_quotes(single.substr(at, 2)) +
                       ", which strptime does not know");
  }
  const auto has = [&](const char* any) { return fields.find_first_of(any) != std::string::npos; };
  if (has("I") != has("p")) throw UsageError("in a date format, AM and PM (%p) go with the hours 1 to 12 (%I)");
  if (has("V") != has("Gg") && !(has("d") && has("Yy")))
    throw UsageError("in a date format, ISO 8601's weeks (%V) go with the year that they count in (%G)");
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

Column join_time_parts(const std::vector<Column>& parts, const std::string& format) {
  Column joined = parts[0].as_text();
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const Column next = parts[i].as_text();
    const auto* firsts = static_cast<const std::int32_t*>(joined.view().data);
    const auto* seconds = static_cast<const std::int32_t*>(next.view().data);
    std::unordered_map<Index, std::int32_t> known;
    std::vector<std::int32_t> codes(joined.size(), -1);
    TextColumnBuilder pairs;
    for (Index row = 0; row < joined.size(); ++row) {
      if (firsts[row] < 0 || seconds[row] < 0) continue;
      const auto [entry, is_new] =
          known.try_emplace(firsts[row] * std::ssize(next.texts()) + seconds[row], known.size());
      codes[row] = entry->second;
      if (!is_new) continue;
      const std::string& first = joined.texts()[firsts[row]];
      const std::string& second = next.texts()[seconds[row]];
      pairs.add(format.empty() && parts.size() == 2 ? day_and_clock(first, second)
                                                    : fmt::format("{} {}", first, second));
    }
    // The end of one day is the start of the next, so two pairs may give one text.
    const Column distinct = std::move(pairs).finish();
    for (std::int32_t& code : codes) code = code < 0 ? -1 : static_cast<std::int32_t>(distinct.value(code));
    joined = {std::move(codes), distinct.texts()};
  }
  joined.set_origin(parts[0].origin());
  return joined;
}

std::string why_no_time(const std::string& text, const std::string& format) {
  if (!format.empty()) {
    return ", which does not fit the date format " + in_quotes(format) +
           (format.find("%Z") == std::string::npos ? "" : "; a zone's name is read only if it means one offset");
  }
  const std::vector<std::string> formats = formats_that_fit(text);
  if (formats.empty())
    return ", which is neither a number nor an ISO 8601 time such as 2024-01-31T13:30; --date-format reads others";
  return fmt::format("{} --date-format '{}'",
                     formats.size() > 1 ? ", where the order of day and month is ambiguous; state it, as in"
                                        : ", which is neither a number nor ISO 8601; state its format, as in",
                     fmt::join(formats, "' or '"));
}

}  // namespace tamarack::internal
