#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formula/duration.hpp"
#include "formula/syntax.hpp"

namespace tamarack::internal {

/// One function of a derived input.
struct Step {
  enum class Kind : std::uint8_t { hour, weekday, yearday, month, year, log, lag, ewm };

  [[nodiscard]] bool is_calendar_part() const { return kind <= Kind::year; }
  [[nodiscard]] bool reads_history() const { return kind >= Kind::lag; }
  [[nodiscard]] bool has_half_life() const { return kind == Kind::ewm && by.amount > 0; }
  bool operator==(const Step&) const = default;

  Kind kind = Kind::hour;
  std::string label;  ///< of its result, such as "lag(y,'1d')"
  Duration by{};      ///< a lag, or a half-life that takes the place of `alpha`
  double alpha = 1;
};

/// A column, or a chain of functions of one, such as `ewm(lag(y, '1d'), 0.1)`.
struct Variable {
  /// Throws a UsageError that points into `formula`.
  static Variable of(const std::string& formula, const Expression& expression);

  /// From a group key, or an entry of `others=`. Text that calls none of the functions is a column's name.
  static Variable named(const std::string& text);

  /// Of the first `count` steps. No two variables share one.
  [[nodiscard]] std::string label(std::size_t count) const;
  [[nodiscard]] std::string label() const { return label(steps.size()); }

  [[nodiscard]] bool reads_history() const;
  [[nodiscard]] bool is_lagged() const;

  /// The first and the last step that is not a lag, which only moves values.
  [[nodiscard]] std::optional<Step> first_change() const;
  [[nodiscard]] std::optional<Step> last_change() const;

  bool operator==(const Variable&) const = default;

  std::string column;
  std::vector<Step> steps{};  ///< the innermost first
};

/// The parts of "a,hour(t)" between commas that no brackets or backticks enclose.
std::vector<std::string> split_keys(const std::string& text);

}  // namespace tamarack::internal
