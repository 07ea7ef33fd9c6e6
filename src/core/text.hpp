#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/index.hpp"

namespace tamarack::internal {

/// The whole of `text` as a number, in any float spelling.
std::optional<double> parse_number(std::string_view text);

/// `true` or `false` in any letter case.
std::optional<bool> parse_boolean(std::string_view text);

/// A number, or a boolean as 1 or 0.
std::optional<double> parse_value(std::string_view text);

/// The shortest text that reads back as `value`.
std::string format_number(double value);

/// Such as "1 row" or "3 rows".
std::string counted(Index count, std::string_view noun);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);

/// Control characters become escapes, so that users' text cannot drive a terminal.
std::string printable(std::string_view text);

/// Printable, and cut between UTF-8 characters.
std::string shortened(std::string_view text, std::size_t most);

/// Five digits, or a dash for NaN.
std::string brief(double value);

/// Users' text as a message shows it: printable, cut if long, and in quotes.
std::string in_quotes(std::string_view text);

/// Ends a message about an unknown name: the nearest known one, if any is near, and the choices.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

}  // namespace tamarack::internal
