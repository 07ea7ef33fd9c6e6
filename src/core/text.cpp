#include "core/text.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "core/read_number.hpp"

namespace tamarack::internal {
namespace {

constexpr std::size_t longest_shown = 80;

/// Edits that turn one text into the other, where swapping two neighbours is one edit.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> before(to.size() + 1);
  std::vector<std::size_t> above(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    before.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = lower_case(text);
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true";
}

std::optional<double> parse_value(std::string_view text) {
  if (const auto number = parse_number(text)) return number;
  if (const auto flag = parse_boolean(text)) return *flag ? 1.0 : 0.0;
  return std::nullopt;
}

std::string format_number(double value) { return fmt::format("{}", value); }

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string in_columns(const std::vector<std::string>& names) {
  constexpr std::size_t most = 5;
  if (names.empty()) return "";
  std::string text = names.size() == 1 ? " (column " : " (columns ";
  for (std::size_t i = 0; i < std::min(most, names.size()); ++i) text += (i > 0 ? ", " : "") + in_quotes(names[i]);
  return text + (names.size() > most ? " and " + std::to_string(names.size() - most) + " more)" : ")");
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (true) {
    const std::size_t end = text.find(separator);
    parts.emplace_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string shortened(std::string_view text, std::size_t most) {
  std::string shown = printable(text);
  if (shown.size() <= most) return shown;
  std::size_t kept = most - 3;
  while (kept > 0 && (static_cast<unsigned char>(shown[kept]) & 0xc0U) == 0x80U) --kept;
  return shown.substr(0, kept) + "...";
}

std::string brief(double value) { return std::isnan(value) ? "-" : fmt::format("{:.5g}", value); }

}  // namespace tamarack::internal

std::optional<double> tamarack::parse_number(std::string_view text) { return internal::read_number(text); }

std::string tamarack::printable(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    shown += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, letter);
  }
  return shown;
}

std::string tamarack::in_quotes(std::string_view text) {
  std::size_t shown = std::min(text.size(), internal::longest_shown);
  while (shown > 0 && shown < text.size() && (static_cast<unsigned char>(text[shown]) & 0xc0U) == 0x80U) --shown;
  return "'" + printable(text.substr(0, shown)) + (shown < text.size() ? "...'" : "'");
}

std::string tamarack::suggest(std::string_view name, const std::vector<std::string>& known) {
  constexpr std::size_t most_listed = 20;
  const std::string wanted = internal::lower_case(name.substr(0, internal::longest_shown));
  std::string nearest;
  std::size_t least = std::max<std::size_t>(2, wanted.size() / 2) + 1;
  std::string choices;
  for (std::size_t i = 0; i < known.size(); ++i) {
    const std::string candidate = internal::lower_case(known[i].substr(0, internal::longest_shown));
    const bool extends = !candidate.empty() && (wanted.starts_with(candidate) || candidate.starts_with(wanted));
    const std::size_t distance =
        std::min(internal::edit_distance(wanted, candidate), extends ? 2 : internal::longest_shown);
    if ((distance < least || (distance == least && extends)) && !candidate.empty()) {
      least = distance;
      nearest = "; did you mean " + in_quotes(known[i]) + "?";
    }
    if (i <= most_listed) choices += (i == 0 ? "" : ", ") + (i < most_listed ? in_quotes(known[i]) : "...");
  }
  return nearest + (known.empty() ? "" : " (the choices are " + choices + ")");
}
