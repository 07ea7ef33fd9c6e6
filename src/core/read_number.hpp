#pragma once

#include <optional>
#include <string_view>

#include <fast_float/fast_float.h>

namespace tamarack::internal {

/// `parse_number`, inline for the loop that reads a file.
inline std::optional<double> read_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const char* end = std::to_address(text.end());
  const auto result = fast_float::from_chars(std::to_address(text.begin()), end, value);
  if (result.ec == std::errc::invalid_argument || result.ptr != end) return std::nullopt;
  return value;
}

}  // namespace tamarack::internal
