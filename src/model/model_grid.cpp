#include "model/model_grid.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

/// By the units that CF allows a longitude.
bool is_longitude(const GridVariable& coordinate) {
  return std::ranges::count(split("degrees_east degree_east degree_E degrees_E degreeE degreesE", ' '),
                            coordinate.text("units")) > 0 ||
         coordinate.text("standard_name") == "grid_longitude";
}

/// The parts of a group's name, with their quotes.
std::vector<std::string> parts_of_name(const std::string& name) {
  std::vector<std::string> parts(1);
  bool is_quoted = false;
  for (const char letter : name) {
    is_quoted = is_quoted != (letter == '"');
    letter == ',' && !is_quoted ? static_cast<void>(parts.emplace_back()) : parts.back().push_back(letter);
  }
  return parts;
}

}  // namespace

GridVariable GridVariable::coordinate(const std::string& name, const Labels& labels) {
  std::vector<std::int32_t> codes(labels.texts.size());
  std::iota(codes.begin(), codes.end(), 0);
  return {name, {{name, labels.size()}}, labels.is_text() ? Column(codes, labels.texts) : Column(labels.numbers)};
}

std::vector<std::string> GridVariable::texts() const {
  const Column written = values.as_text();
  std::vector<std::string> all(written.size());
  for (Index i = 0; i < written.size(); ++i) {
    if (!std::isnan(written.value(i))) all[i] = written.texts()[static_cast<std::size_t>(written.value(i))];
  }
  return all;
}

std::string GridVariable::text(const std::string& attribute) const {
  const auto found = attributes.find(attribute);
  return found != attributes.end() && found->second.is_text() ? found->second.texts[0] : "";
}

const GridVariable* ModelGrid::variable(const std::string& name) const {
  const auto found = std::ranges::find(variables, name, &GridVariable::name);
  return found == variables.end() ? nullptr : &*found;
}

std::string ModelGrid::nearest_cell(const GroupKeys& keys, const std::string& name) const {
  std::vector<std::string> parts = parts_of_name(name);
  if (parts.size() != keys.columns.size()) return name;
  for (const KeyAxis& own : axes) {
    const Labels& labels = keys.labels[own.key];
    const GridVariable* coordinate = variable(own.axis.name);
    const double wanted = parse_number(trim(parts[own.key])).value_or(missing);
    if (!own.has_coordinates || coordinate == nullptr || labels.numbers.empty() || !std::isfinite(wanted)) continue;
    const bool wraps = is_longitude(*coordinate);
    const auto distance = [&](double label) {
      return std::fabs(wraps ? std::remainder(label - wanted, 360.0) : label - wanted);
    };
    parts[own.key] = labels.name(std::ranges::min_element(labels.numbers, {}, distance) - labels.numbers.begin());
  }
  std::string joined = parts[0];
  for (std::size_t key = 1; key < parts.size(); ++key) joined += "," + parts[key];
  return joined;
}

}  // namespace tamarack::internal
