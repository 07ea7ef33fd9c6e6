#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tamarack::internal {

/// A length of time above 0, such as 3, '30min' or '7d'.
struct Duration {
  enum class Unit : std::uint8_t {
    own,      ///< the time column's
    seconds,  ///< that elapse
    days,     ///< on the wall clock, as months are
    months
  };

  /// Throws a UsageError that shows the spellings.
  static Duration parse(std::string_view text);

  /// As `parse` takes it.
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool is_on_wall() const { return unit == Unit::days || unit == Unit::months; }
  bool operator==(const Duration&) const = default;

  double amount = 0;
  Unit unit = Unit::own;
};

}  // namespace tamarack::internal
