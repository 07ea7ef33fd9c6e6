// An input is a formula. One that parses and is small is also fitted and predicted.
#include "fuzz/target.hpp"

namespace tamarack::internal::test {
namespace {

bool is_small(const Formula& formula) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const auto makes_large = [&](char first, char second) {
    return is_digit(second) && (is_digit(first) || first == 'e' || first == 'E' || first == '+');
  };
  double columns = 0;
  for (const Term& term : formula.terms) {
    double own = 1;
    for (int margin = term.first_margin; margin < term.first_margin + term.margins; ++margin) {
      own *= std::visit([](const auto& effect) { return static_cast<double>(effect.shape().columns + 2); },
                        formula.margins[margin].effect);
    }
    columns += own;
  }
  return columns < 120 && std::ranges::adjacent_find(formula.text, makes_large) == formula.text.end();
}

}  // namespace

void try_input(const std::string& input) {
  if (input.find('~') == std::string::npos) {
    for (const std::string& key : split_keys(input)) static_cast<void>(Variable::named(key));
  }
  const Formula formula = Formula::parse(input);
  if (!is_small(formula)) return;
  static const tamarack::Table table = published(small_table());
  static_cast<void>(tamarack::fit(ExecutionSpace(), table, tamarack::Formula(input), {{"g"}, "t", "", -3})
                        .predict(ExecutionSpace(), table));
}

}  // namespace tamarack::internal::test
