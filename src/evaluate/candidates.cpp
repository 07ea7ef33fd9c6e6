#include "evaluate/candidates.hpp"

#include <algorithm>
#include <set>

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

std::vector<std::string> read_values(const std::string& name, std::string_view text) {
  std::vector<std::string> values;
  std::set<std::string> seen;
  for (const std::string& part : split(text, ',')) {
    const std::string value(trim(part));
    if (value.empty() || value.find_first_of("~()=") != std::string::npos) {
      throw UsageError("--try " + printable(name) + " has " + in_quotes(value) + ", which is not a parameter's value");
    }
    const auto number = parse_number(value);
    if (seen.insert(number ? format_number(*number) : value).second) values.push_back(value);
  }
  return values;
}

/// Larger numbers make richer models, except for `ap`. Other values stay as they were listed.
void order_by_richness(std::vector<std::string>& values, bool falling) {
  const auto number = [](const std::string& value) { return parse_number(value).value_or(missing); };
  if (std::ranges::any_of(values, [&](const std::string& value) { return !(number(value) <= infinity); })) return;
  std::ranges::sort(values, {}, number);
  if (falling) std::ranges::reverse(values);
}

}  // namespace

Candidates::Candidates(std::string formula, const std::vector<std::string>& lists) : formula_(std::move(formula)) {
  for (const std::string& list : lists) {
    const std::size_t equals = list.find('=');
    const std::string name(trim(std::string_view(list).substr(0, equals)));
    if (equals == std::string::npos || name.empty() || parse_number(name)) {
      throw UsageError("--try takes a name and its values, such as K=5,10,20, not " + in_quotes(list));
    }
    if (std::ranges::count(lists_, name, &List::name) > 0)
      throw UsageError("--try lists " + in_quotes(name) + " twice");
    lists_.push_back({name, read_values(name, std::string_view(list).substr(equals + 1))});
  }
  for (const Expression& term : parse_syntax(formula_).terms) find_slots(term);
  std::ranges::sort(slots_, {}, &Slot::position);
  for (int name = 0; name < names(); ++name) {
    List& list = lists_[name];
    if (std::ranges::count(slots_, name, &Slot::name) == 0) {
      throw UsageError("--try lists " + in_quotes(list.name) +
                       ", but no parameter of the formula has that value, as in s(x, k=" + printable(list.name) + ")");
    }
    order_by_richness(list.values, list.sets_only_ap);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth
void Candidates::find_slots(const Expression& expression) {
  for (const Expression& operand : expression.operands) find_slots(operand);
  std::vector<Keyword> keywords = expression.keywords;
  // The second operand of lag() and of ewm() is a parameter too.
  if (expression.operands.size() == 2 && !expression.operands[1].is_call) {
    const Expression& value = expression.operands[1];
    keywords.push_back({"", value.name, formula_[value.position] != value.name[0], value.position, value.position});
  }
  for (const Keyword& keyword : keywords) {
    const auto list = std::ranges::find(lists_, keyword.value, &List::name);
    if (list == lists_.end()) continue;
    list->sets_only_ap = list->sets_only_ap && keyword.name == "ap";
    slots_.push_back({keyword.value_position, keyword.value.size() + (keyword.quoted ? 2 : 0),
                      static_cast<int>(list - lists_.begin())});
  }
}

std::vector<Choice> Candidates::starts() const {
  std::vector<Choice> choices(3);
  for (int name = 0; name < names(); ++name) {
    for (int start = 0; start < 3; ++start) choices[start].push_back(start * (values(name) - 1) / 2);
  }
  return choices;
}

std::string Candidates::formula(const Choice& choice) const {
  std::string text;
  std::size_t done = 0;
  for (const Slot& slot : slots_) {
    text += formula_.substr(done, slot.position - done) + lists_[slot.name].values[choice[slot.name]];
    done = slot.position + slot.length;
  }
  return text + formula_.substr(done);
}

std::string Candidates::describe(const Choice& choice) const {
  std::string text;
  for (int name = 0; name < names(); ++name) {
    text += (name == 0 ? "" : " ") + lists_[name].name + "=" + lists_[name].values[choice[name]];
  }
  return printable(text);
}

bool Candidates::share_design(const Choice& a, const Choice& b) const {
  for (int name = 0; name < names(); ++name) {
    if (a[name] != b[name] && !lists_[name].sets_only_ap) return false;
  }
  return true;
}

}  // namespace tamarack::internal
