#include "families/family.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "families/registry.hpp"

namespace tamarack::internal {
namespace {

/// `text` is what follows the name, such as "(0.9)".
double parameter_of(const FamilyTraits& traits, std::string_view text) {
  const FamilyParameter& range = traits.parameter;
  if (is_missing(range.above)) {
    if (!text.empty()) throw UsageError(fmt::format("the family {} takes no number", traits.name));
    return missing;
  }
  double value = text.empty() ? range.usual : missing;
  if (text.ends_with(')')) value = parse_number(trim(text.substr(1, text.size() - 2))).value_or(missing);
  if (value > range.above && value < range.below) return value;
  throw UsageError(fmt::format("the family {0} takes a number above {1} and below {2}, as in {0}({3})", traits.name,
                               range.above, range.below, is_missing(range.usual) ? 0.9 : range.usual));
}

}  // namespace

Family Family::parse(const std::string& text, Transform transform) {
  const std::string_view whole = trim(text);
  const std::size_t bracket = std::min(whole.find('('), whole.size());
  const std::string name = lower_case(trim(whole.substr(0, bracket)));
  std::vector<std::string> names;
  for (const FamilyTraits& own : Families::traits) {
    if (names.emplace_back(own.name) != name) continue;
    Family family{static_cast<int>(names.size()) - 1, parameter_of(own, whole.substr(bracket)), own.link, transform,
                  own.targets};
    if (transform == Transform::none) return family;
    if (own.link != Link::identity)
      throw UsageError("the family " + name + " has a link of its own, so its target takes no log() or log1p()");
    family.targets = {.least = transform == Transform::log ? 0.0 : -1.0, .includes_least = false};
    return family;
  }
  throw UsageError(fmt::format("unknown family {}; the families are {}", in_quotes(text), fmt::join(names, ", ")));
}

const FamilyTraits& Family::traits() const { return Families::traits.at(index); }

std::string Family::name() const {
  return traits().name + (is_missing(parameter) ? "" : "(" + format_number(parameter) + ")");
}

double Family::interior(double mean, double total_weight) const {
  const double margin = clamped(1e-10 / total_weight, 1e-15, 1e-10);
  if (link != Link::identity && mean <= 0) return margin;
  return link == Link::logit && mean >= 1 ? 1 - margin : mean;
}

double Family::typical_weight(double mean) const {
  double weight = 1;
  Families::visit(*this,
                  [&](const auto& own) { weight = own.slopes(mean, link_of(link, mean), {1e-300, 0}).expected; });
  return weight;
}

double Family::loss(double y, double prediction) const {
  if (is_missing(prediction) || (link != Link::identity && !targets.spans(y))) return missing;
  // A share may have been rounded to 1.
  const double eta = link_of(link, link == Link::logit ? lesser(prediction, 1 - 1e-16) : prediction);
  double value = missing;
  Families::visit(*this, [&](const auto& own) { value = own.loss(y, eta); });
  return value;
}

void Family::reject_target(const std::string& column, double y, const std::string& place) const {
  std::string rule = fmt::format("the family {} takes {}", traits().name, traits().targets_in_words);
  if (transform == Transform::log) rule = "log() takes numbers above 0; log1p() takes 0 too";
  if (transform == Transform::log1p) rule = "log1p() takes numbers above -1";
  throw Error(fmt::format("column {} has {} in row {}, but {}", in_quotes(column), format_number(y), place, rule));
}

}  // namespace tamarack::internal
