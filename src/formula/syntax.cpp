#include "formula/syntax.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

constexpr std::size_t longest_formula = 1'000'000;
constexpr int deepest_nesting = 16;

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

/// formula = (name | name "(" name ")") "~" expression {"+" expression}
/// expression = name ["(" argument {"," argument} [","] ")"]
/// argument = expression | name "=" value
class Parser {
 public:
  explicit Parser(const std::string& text) : text_(text) {}

  Syntax formula() {
    Syntax syntax{text_, name("the target's name"), {}};
    if (accept('(')) {
      syntax.transform = std::exchange(syntax.target, name("the target's name"));
      expect(')', "')' after the target");
    }
    expect('~', "'~' after the target, as in y ~ s(x)");
    do {
      syntax.terms.push_back(expression("a term, such as s(x)", 0));
    } while (accept('+'));
    if (at_ < text_.size()) reject("expected '+' or the end of the formula");
    return syntax;
  }

  Expression lone_expression() {
    Expression result = expression("an input", 0);
    peek();
    if (at_ < text_.size()) reject("expected the end of the input");
    return result;
  }

  Expression expression_at(std::size_t position) {
    at_ = position;
    return expression("a value", 0);
  }

 private:
  [[noreturn]] void reject(const std::string& reason) const { reject_formula(text_, at_, reason); }

  char peek() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return text_[at_];
  }

  bool accept(char symbol) {
    const bool found = peek() == symbol;
    at_ += found ? 1 : 0;
    return found;
  }

  void expect(char symbol, const std::string& wanted) {
    if (!accept(symbol)) reject("expected " + wanted);
  }

  bool at_quote() { return std::string_view("`'\"").find(peek()) != std::string_view::npos; }

  /// Quoted text, or bare text up to one of `stops`.
  std::string word(const char* stops, const std::string& wanted) {
    if (at_quote()) {
      const std::size_t close = text_.find(text_[at_], at_ + 1);
      if (close == std::string::npos) reject("this quote is never closed");
      const std::size_t open = std::exchange(at_, close + 1);
      return text_.substr(open + 1, close - open - 1);
    }
    const std::size_t end = std::min(text_.find_first_of(stops, at_), text_.size());
    const std::string_view bare = trim(std::string_view(text_).substr(at_, end - at_));
    if (bare.empty()) reject("expected " + wanted);
    at_ = end;
    return std::string(bare);
  }

  std::string name(const std::string& wanted) { return word("~+(),=`", wanted); }

  // NOLINTNEXTLINE(misc-no-recursion): the depth is bounded
  Expression expression(const std::string& wanted, int depth) {
    Expression result;
    peek();
    result.position = at_;
    result.name = name(wanted);
    result.is_call = accept('(');
    if (!result.is_call) return result;
    if (depth >= deepest_nesting) reject("calls are nested more than " + std::to_string(deepest_nesting) + " deep");
    while (peek() != ')') {
      Expression operand = expression("an input or a parameter", depth + 1);
      if (!operand.is_call && accept('=')) {
        result.keywords.push_back(keyword(operand, depth + 1));
      } else {
        result.operands.push_back(std::move(operand));
      }
      if (!accept(',')) break;
    }
    expect(')', "',' or ')'");
    return result;
  }

  // NOLINTNEXTLINE(misc-no-recursion): as above
  Keyword keyword(const Expression& named, int depth) {
    const bool quoted = at_quote();
    const std::size_t position = at_;
    std::string value = word("~(),=", "a value");
    if (!quoted && peek() == '(') {
      // Such as slope=log(x), which its reader parses again.
      at_ = position;
      expression("a value", depth);
      value = text_.substr(position, at_ - position);
    }
    return {named.name, value, quoted, named.position, position};
  }

  const std::string& text_;
  std::size_t at_ = 0;
};

}  // namespace

Syntax parse_syntax(const std::string& text) {
  if (text.size() > longest_formula) {
    throw UsageError("the formula is longer than the limit of " + std::to_string(longest_formula) + " bytes");
  }
  return Parser(text).formula();
}

Expression parse_expression(const std::string& text) { return Parser(text).lone_expression(); }

Expression parse_value_of(const std::string& formula, const Keyword& keyword) {
  if (!keyword.quoted && keyword.value.ends_with(')')) return Parser(formula).expression_at(keyword.value_position);
  return {keyword.value, false, {}, {}, keyword.value_position};
}

void reject_formula(const std::string& text, std::size_t position, const std::string& reason) {
  constexpr std::size_t context = 60;
  std::size_t first = position - std::min(position, context);
  std::size_t last = std::min(text.size(), position + context);
  while (first < position && continues_character(text[first])) ++first;
  while (last > position && continues_character(text[last])) --last;
  std::string line = text.substr(first, last - first);
  std::ranges::replace_if(line, [](char byte) { return static_cast<unsigned char>(byte) < ' '; }, ' ');
  const std::string_view before = std::string_view(line).substr(0, position - first);
  const std::size_t indent = before.size() - std::ranges::count_if(before, continues_character);
  throw UsageError(reason + "\n  " + line + "\n  " + std::string(indent, ' ') + "^");
}

}  // namespace tamarack::internal
