#pragma once

#include <tamarack/text.hpp>

#include "core/index.hpp"

namespace tamarack::internal {

/// `true` or `false` in any letter case.
std::optional<bool> parse_boolean(std::string_view text);

/// A number, or a boolean as 1 or 0.
std::optional<double> parse_value(std::string_view text);

/// The shortest text that reads back as `value`.
std::string format_number(double value);

/// Such as "1 row" or "3 rows".
std::string counted(Index count, std::string_view noun);

/// Such as " (column 'x')", for the end of a count of rows. It is empty for no names.
std::string in_columns(const std::vector<std::string>& names);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);

/// Printable, and cut between UTF-8 characters.
std::string shortened(std::string_view text, std::size_t most);

/// Five digits, or a dash for NaN.
std::string brief(double value);

}  // namespace tamarack::internal
