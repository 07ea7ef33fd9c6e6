// Text as Tamarack reads it and puts it in messages, for programs that are built around the library.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tamarack {

/// The whole of `text` as a number, in any float spelling.
std::optional<double> parse_number(std::string_view text);

/// Control characters become escapes, so that users' text cannot drive a terminal.
std::string printable(std::string_view text);

/// Users' text as a message shows it: printable, cut if long, and in quotes.
std::string in_quotes(std::string_view text);

/// Ends a message about an unknown name: the nearest known one, if any is near, and the choices.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

}  // namespace tamarack
