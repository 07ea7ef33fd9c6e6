#include "formula/parameters.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/text.hpp"

namespace tamarack::internal {

Parameters::Parameters(const std::string& formula, const Expression& call) : formula_(formula), call_(call) {
  std::set<std::string> seen;
  for (const Keyword& keyword : call.keywords) {
    if (!seen.insert(keyword.name).second) {
      reject_formula(formula, keyword.position, "the parameter " + in_quotes(keyword.name) + " is given twice");
    }
  }
}

const Keyword* Parameters::find(const std::string& name) {
  if (std::ranges::find(known_, name) == known_.end()) known_.push_back(name);
  const auto keyword = std::ranges::find(call_.keywords, name, &Keyword::name);
  if (keyword == call_.keywords.end() || (!keyword->quoted && keyword->value == "None")) return nullptr;
  return &*keyword;
}

std::optional<std::string> Parameters::text(const std::string& name) {
  const Keyword* keyword = find(name);
  return keyword == nullptr ? std::nullopt : std::optional(keyword->value);
}

std::optional<Expression> Parameters::expression(const std::string& name) {
  const Keyword* keyword = find(name);
  return keyword == nullptr ? std::nullopt : std::optional(parse_value_of(formula_, *keyword));
}

std::optional<double> Parameters::number(const std::string& name) {
  const auto written = text(name);
  if (!written) return std::nullopt;
  const auto value = parse_number(*written);
  if (!value || !std::isfinite(*value)) reject(name, name + " must be a finite number, not " + in_quotes(*written));
  return value;
}

std::optional<double> Parameters::number(const std::string& name, double least, double most) {
  const auto value = number(name);
  if (value && (*value < least || *value > most)) {
    reject(name, name + " must be from " + format_number(least) + " to " + format_number(most) + ", not " +
                     format_number(*value));
  }
  return value;
}

std::optional<double> Parameters::positive(const std::string& name) {
  const auto value = number(name);
  if (value && *value <= 0) reject(name, name + " must be above 0, not " + format_number(*value));
  return value;
}

std::optional<int> Parameters::integer(const std::string& name, int least, int most) {
  const auto value = number(name, least, most);
  if (!value) return std::nullopt;
  if (*value != std::floor(*value)) reject(name, name + " must be a whole number, not " + format_number(*value));
  return static_cast<int>(*value);
}

std::optional<bool> Parameters::flag(const std::string& name) {
  const auto written = text(name);
  if (!written) return std::nullopt;
  const auto value = parse_value(*written);
  if (!value || (*value != 0 && *value != 1)) reject(name, name + " must be True or False, not " + in_quotes(*written));
  return *value == 1;
}

std::vector<std::string> Parameters::list(const std::string& name) {
  const auto written = text(name);
  if (!written) return {};
  std::vector<std::string> parts = split(*written, '|');
  std::set<std::string> seen;
  for (const std::string& part : parts) {
    if (part.empty()) reject(name, name + " has an empty entry; write it as 'a|b|c'");
    if (!seen.insert(part).second) reject(name, name + " lists " + in_quotes(part) + " twice");
  }
  return parts;
}

std::optional<int> Parameters::choice_index(const std::string& name, const std::vector<std::string>& names) {
  const auto written = text(name);
  if (!written) return std::nullopt;
  const auto found = std::ranges::find(names, lower_case(*written));
  if (found == names.end()) reject(name, "unknown " + name + " " + in_quotes(*written) + suggest(*written, names));
  return static_cast<int>(found - names.begin());
}

void Parameters::reject(const std::string& name, const std::string& reason) const {
  const auto keyword = std::ranges::find(call_.keywords, name, &Keyword::name);
  reject_formula(formula_, keyword == call_.keywords.end() ? call_.position : keyword->value_position, reason);
}

void Parameters::reject_unknown() const {
  for (const Keyword& keyword : call_.keywords) {
    if (std::ranges::find(known_, keyword.name) == known_.end()) {
      reject_formula(formula_, keyword.position,
                     call_.name + "() has no parameter " + in_quotes(keyword.name) + suggest(keyword.name, known_));
    }
  }
}

}  // namespace tamarack::internal
