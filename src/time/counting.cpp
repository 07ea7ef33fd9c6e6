#include "time/counting.hpp"

#include <array>

#include <fmt/format.h>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

/// NaN for months and years where they have no one length.
double seconds_in(std::string word, Calendar calendar) {
  if (word.size() > 2 && word.back() == 's') word.pop_back();
  const bool even = calendar == Calendar::days_360;
  const std::array<std::pair<std::string_view, double>, 10> lengths{
      {{"nanosecond ns", 1e-9},
       {"microsecond us", 1e-6},
       {"millisecond msec ms", 1e-3},
       {"second sec s", 1},
       {"minute min", 60},
       {"hour hr h", 3600},
       {"day d", day_seconds},
       {"week", 7 * day_seconds},
       {"month", even ? 30 * day_seconds : missing},
       {"year common_year", even || calendar == Calendar::no_leap ? mean_year_days(calendar) * day_seconds : missing}}};
  for (const auto& [names, seconds] : lengths) {
    if (std::ranges::count(split(names, ' '), word) > 0) return seconds;
  }
  return missing;
}

/// The unit and the epoch, on either side of any of UDUNITS' words for "since". Both are empty if there is none.
std::pair<std::string, std::string> unit_and_epoch(const std::string& units) {
  const std::string lower = lower_case(units);
  for (const std::string_view word : {" since ", " after ", " from ", " ref ", "@"}) {
    const std::size_t at = lower.find(word);
    if (at == std::string::npos) continue;
    const std::string_view epoch = trim(std::string_view(units).substr(at + word.size()));
    // "degrees from north" is no time.
    if (word == " since " || epoch.find_first_of("0123456789") <= 1)
      return {std::string(trim(lower.substr(0, at))), std::string(epoch)};
  }
  return {};
}

/// UDUNITS also takes a year alone, 19700101T120000, any spaces and letter case, and offsets such as -600.
std::string in_usual_spelling(std::string epoch) {
  for (char& letter : epoch) letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  if (const std::size_t mark = epoch.find_first_not_of("-0123456789"); mark < epoch.size() && epoch[mark] == 'T')
    epoch[mark] = ' ';
  std::vector<std::string> words = split(epoch, ' ');
  std::erase(words, "");
  words.resize(std::max<std::size_t>(words.size(), 3));
  const auto digits = [](const std::string& word) {
    return std::min(word.find_first_not_of("0123456789"), word.size());
  };
  if (std::string& date = words[0]; digits(date) == date.size() && date.size() <= 8) {
    if (date.size() > 6) date.insert(6, "-");
    date.size() > 4 ? date.insert(4, "-") : date.append("-1");
  }
  if (digits(words[1]) == 6) words[1].insert(4, ":");
  if (digits(words[1]) == 4) words[1].insert(2, ":");
  if (std::string& zone = words[2]; zone.size() == 4 && digits(zone.substr(1)) == 3 && digits(zone) == 0)
    zone.insert(1, "0");
  return words.size() > 3 ? "" : fmt::format("{} {} {}", words[0], words[1], words[2]);
}

}  // namespace

bool counts_from_a_time(const std::string& units) { return !unit_and_epoch(units).second.empty(); }

Counting::Counting(const TimeUnits* units, bool knows_rarer_dates) {
  const std::optional<Calendar> known = units == nullptr ? std::nullopt : calendar_named(units->calendar);
  if (!known || (!knows_rarer_dates && lower_case(units->units).find(" since ") == std::string::npos)) return;
  const auto [word, since] = unit_and_epoch(units->units);
  const double seconds = seconds_in(word, *known);
  const double in_months = seconds_in(word, Calendar::days_360) / (30 * day_seconds);
  const Time start = parse_epoch(knows_rarer_dates ? in_usual_spelling(since) : since, *known);
  const bool counts_months = std::isnan(seconds) && knows_rarer_dates && !word.starts_with("common");
  if (std::isnan(start.value + (counts_months ? in_months : seconds))) return;
  unit = seconds;
  months = counts_months ? in_months : 0;
  epoch = start;
  calendar = *known;
}

double Counting::wall_after(double count) const {
  // A twelfth of a year is no exact number, least of all in 32 bits.
  const double nearest = std::round(count * months);
  const double own =
      std::fabs(count * months - nearest) <= 1e-4 + 1.2e-7 * std::fabs(nearest) ? nearest : count * months;
  const double whole = std::floor(own);
  const double start = add_months(epoch.wall, whole, calendar);
  return own == whole ? start
                      : start + std::round((own - whole) * (add_months(epoch.wall, whole + 1, calendar) - start));
}

double Counting::count_at(double instant) const {
  if (months == 0) return (instant - epoch.value) / unit;
  const double wall = instant + epoch.wall - epoch.value;
  double whole = std::round((wall - epoch.wall) / (mean_year_days(calendar) / 12 * day_seconds));
  if (add_months(epoch.wall, whole, calendar) > wall) --whole;
  const double start = add_months(epoch.wall, whole, calendar);
  return (whole + (wall - start) / (add_months(epoch.wall, whole + 1, calendar) - start)) / months;
}

}  // namespace tamarack::internal
