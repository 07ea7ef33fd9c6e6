#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace tamarack::internal {

/// `name=value` inside a call. Positions are byte offsets in the formula.
struct Keyword {
  std::string name;
  std::string value;
  bool quoted = false;
  std::size_t position = 0;
  std::size_t value_position = 0;
};

/// A column name, or a call such as `s(x, k=10)`.
struct Expression {  // NOLINT(misc-no-recursion): a tree copies its branches
  std::string name;
  bool is_call = false;
  std::vector<Expression> operands;
  std::vector<Keyword> keywords;
  std::size_t position = 0;
};

/// A formula's grammar alone. What its terms and parameters mean is the effects' business.
struct Syntax {
  std::string text;
  std::string target;
  std::vector<Expression> terms;
  std::string transform{};  ///< the function around the target, if any
};

Syntax parse_syntax(const std::string& text);
Expression parse_expression(const std::string& text);

/// A keyword's value, as the name or the call that it is.
Expression parse_value_of(const std::string& formula, const Keyword& keyword);

/// Throws a UsageError that shows the formula with a mark under `position`.
[[noreturn]] void reject_formula(const std::string& text, std::size_t position, const std::string& reason);

}  // namespace tamarack::internal
