#include "formula/duration.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

struct UnitSpelling {
  std::string_view names;
  Duration one;
};

constexpr std::array<UnitSpelling, 8> unit_spellings{{{"", {1, Duration::Unit::own}},
                                                      {"s sec second seconds", {1, Duration::Unit::seconds}},
                                                      {"min minute minutes", {60, Duration::Unit::seconds}},
                                                      {"h hr hour hours", {3600, Duration::Unit::seconds}},
                                                      {"d day days", {1, Duration::Unit::days}},
                                                      {"w week weeks", {7, Duration::Unit::days}},
                                                      {"mo month months", {1, Duration::Unit::months}},
                                                      {"y year years", {12, Duration::Unit::months}}}};

}  // namespace

Duration Duration::parse(std::string_view text) {
  const std::size_t digits = text.find_last_of("0123456789.") + 1;
  const double count = parse_number(trim(text.substr(0, digits))).value_or(missing);
  const std::string name = lower_case(trim(text.substr(digits)));
  for (const UnitSpelling& spelling : unit_spellings) {
    if (std::ranges::count(split(spelling.names, ' '), name) == 0) continue;
    const Duration duration{count * spelling.one.amount, spelling.one.unit};
    const bool whole_months = duration.amount == std::floor(duration.amount) && duration.amount <= 1e6;
    if (duration.amount > 0 && duration.amount < 1e100 && (duration.unit != Unit::months || whole_months))
      return duration;
  }
  throw UsageError(in_quotes(text) +
                   " is not a length of time above 0, such as 3, '45s', '30min', '2h', '7d', '4w', '1mo' or '1y'");
}

std::string Duration::text() const {
  if (unit == Unit::seconds && std::fmod(amount, 3600) == 0) return format_number(amount / 3600) + "h";
  if (unit == Unit::seconds && std::fmod(amount, 60) == 0) return format_number(amount / 60) + "min";
  constexpr std::array suffixes{"", "s", "d", "mo"};
  return format_number(amount) + suffixes.at(static_cast<std::size_t>(unit));
}

}  // namespace tamarack::internal
