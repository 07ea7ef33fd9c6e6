#include "io/csv/cells.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>

#include "core/text.hpp"
#include "data/column.hpp"
#include "io/csv/parser.hpp"

namespace tamarack::internal {

bool is_missing_label(std::string_view text, bool quoted_na) {
  constexpr std::array<std::string_view, 13> spellings{"NaN",  "nan",  "NAN",  "N/A", "n/a", "#N/A", "#NA",
                                                       "<NA>", "NULL", "null", "NaT", "\\N", "NA"};
  if (text.empty()) return true;
  return text.size() <= 4 && (text[0] < '0' || text[0] > '9') && std::ranges::count(spellings, text) > 0 &&
         !(quoted_na && text == "NA");
}

bool is_missing_number(std::string_view text) {
  constexpr std::array<std::string_view, 13> spellings{
      "na", "n/a", "n.a.", "null", "none", "nil", "missing", "-", "--", "\xe2\x80\x93", "\xe2\x80\x94", ".", "?"};
  return is_missing_label(text, false) || (text.size() <= 7 && std::ranges::count(spellings, lower_case(text)) > 0);
}

std::optional<std::string> with_decimal_point(std::string_view text) {
  const std::size_t comma = text.find(',');
  if (comma == std::string_view::npos) return std::nullopt;
  std::string number(text);
  number[comma] = '.';
  return parse_number(number) ? std::optional(number) : std::nullopt;
}

std::optional<std::string> without_thousands(std::string_view text, std::string_view mark) {
  const auto skip_mark = [&] {
    for (const std::string_view own : {mark, std::string_view("\xc2\xa0"), std::string_view("\xe2\x80\xaf")}) {
      if (!text.starts_with(own) || (own != mark && mark != " ")) continue;
      text.remove_prefix(own.size());
      return true;
    }
    return false;
  };
  std::string number;
  const auto take = [&](const char* letters) {
    const std::size_t count = std::min(text.find_first_not_of(letters), text.size());
    number += text.substr(0, count);
    text.remove_prefix(count);
    return count;
  };
  take("+-");
  if (text.starts_with('0')) return std::nullopt;
  const std::size_t first = take("0123456789");
  std::size_t last = 0;
  while (skip_mark()) {
    // India groups by two, but for the last three.
    if (last == 1 || last > 3) return std::nullopt;
    last = std::max<std::size_t>(1, take("0123456789"));
  }
  if (first == 0 || first > 3 || last != 3 || text.find(mark) != std::string_view::npos) return std::nullopt;
  number += text;
  return parse_number(number) || with_decimal_point(number) ? std::optional(number) : std::nullopt;
}

bool survives_as_number(std::string_view text, std::optional<double> value) {
  const bool padded = text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9';
  return value && !padded &&
         (std::fabs(*value) < exact_integers || text.find_first_not_of("-0123456789") != std::string_view::npos);
}

bool may_group_thousands(std::string_view number, std::size_t mark) {
  const std::size_t first = number.find_first_not_of("+-");
  return mark > first && mark <= first + 3 && number[first] != '0' && number.size() == mark + 4 &&
         number.find_first_of("eE") == std::string_view::npos;
}

void NumberStyles::see(std::string_view number) {
  has_numbers_ = true;
  const std::size_t exponent = number.find_first_of("eE");
  if (exponent != std::string_view::npos) {
    // Programs give an exponent a sign, and codes such as 1E2 have none.
    if (number.find_first_of("+-", exponent) == std::string_view::npos) styles_[0] = ~0U;
    return;
  }
  const std::size_t mark = std::min(number.find_first_of(".,"), number.size());
  const std::string_view fraction = number.substr(mark);
  const std::size_t needed = fraction.empty() ? 0 : fraction.find_last_not_of('0');
  if (needed >= styles_.size()) return;
  const std::size_t spare = fraction.size() - (needed == 0 ? 0 : needed + 1);
  const bool starts_oddly = number.starts_with('+') || mark == (number.starts_with('-') ? 1U : 0U);
  styles_.at(needed) |= 1U << (2 * std::min<std::size_t>(spare, 15) + (starts_oddly ? 1 : 0));
}

void NumberStyles::add(const NumberStyles& other) {
  has_numbers_ = has_numbers_ || other.has_numbers_;
  std::ranges::transform(styles_, other.styles_, styles_.begin(), std::bit_or());
}

bool NumberStyles::are_mixed() const {
  return std::ranges::any_of(styles_, [](std::uint32_t styles) { return std::popcount(styles) > 1; });
}

void DecimalMarks::see(std::string_view number, Index line) {
  const std::size_t mark = number.find_first_of(".,");
  if (mark == std::string_view::npos) return;
  Lines& lines = number[mark] == '.' ? points : commas;
  lines.any = std::min(lines.any, line);
  if (!may_group_thousands(number, mark)) lines.surely_decimal = std::min(lines.surely_decimal, line);
}

void DecimalMarks::add(const DecimalMarks& other) {
  points = {std::min(points.any, other.points.any), std::min(points.surely_decimal, other.points.surely_decimal)};
  commas = {std::min(commas.any, other.commas.any), std::min(commas.surely_decimal, other.commas.surely_decimal)};
}

void DecimalMarks::check(const std::string& source, bool expects_commas, bool has_thousands) const {
  constexpr Index never = Lines().any;
  if (points.any != never && commas.any != never) {
    reject_line(source, std::max(points.any, commas.any),
                fmt::format("numbers have both points (line {}) and commas (line {}), so one of the two may group "
                            "thousands; say which with --thousands",
                            points.any, commas.any));
  }
  if (has_thousands) return;
  if (points.any != never && points.surely_decimal == never && expects_commas) {
    reject_line(
        source, points.any,
        "in a file like this, the point in a number such as 1.234 is ambiguous; add --thousands . if that is 1234, "
        "or --decimal . if it is between 1 and 2");
  }
  if (commas.any != never && commas.surely_decimal == never && !expects_commas) {
    reject_line(source, commas.any,
                "the comma in a number such as 1,234 is ambiguous; add --thousands , if that is 1234, or "
                "--decimal , if it is between 1 and 2");
  }
}

}  // namespace tamarack::internal
