#include "terms/declaration.hpp"

#include <algorithm>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal {

Declaration::Declaration(const std::string& formula, const Expression& call, std::vector<Input>& inputs,
                         std::vector<Axis>& axes)
    : Parameters(formula, call), inputs_(inputs), axes_(axes), first_axis_(axes.size()) {
  if (call.operands.empty()) reject_formula(formula, call.position, call.name + "() needs an input");
  if (call.operands.size() > 1) {
    reject_formula(formula, call.operands[1].position,
                   call.name + "() takes one input, and parameters by name; more inputs go in others= or te()");
  }
  variable_ = Variable::of(formula, call.operands[0]);
}

int Declaration::index_of(const Input& input) {
  const auto index = std::ranges::find(inputs_, input) - inputs_.begin();
  if (index == std::ssize(inputs_)) inputs_.push_back(input);
  return static_cast<int>(index);
}

void Declaration::take_number(Axis::Scale scale, Input::Kind kind) {
  const int input = index_of({variable_, kind});
  axes_.push_back({input, input, scale});
}

int Declaration::take_numbers() {
  take_number();
  for (const std::string& other : list("others")) {
    if (axis_of("others", other) == 0) reject("others", in_quotes(other) + " is the term's own input already");
  }
  return static_cast<int>(axes_.size() - first_axis_);
}

int Declaration::axis_of(const std::string& parameter, const std::string& name) {
  constexpr std::size_t most_inputs = 1000;
  Variable named;
  try {
    named = Variable::named(name);
  } catch (const UsageError& error) {
    const std::string message = error.what();
    reject(parameter, message.substr(0, message.find('\n')));
  }
  const int input = index_of({named});
  std::size_t axis = first_axis_;
  while (axis < axes_.size() && axes_[axis].input != input) ++axis;
  if (axis - first_axis_ == most_inputs) reject("others", "a term takes at most " + counted(most_inputs, "input"));
  if (axis == axes_.size()) axes_.push_back({input, input});
  return static_cast<int>(axis - first_axis_);
}

void Declaration::take_history(Input::Kind kind, int window) {
  axes_.push_back({index_of({variable_, kind, {}, 0, window}), axes_[first_axis_].input});
}

int Declaration::seed() { return integer("seed", 0, std::numeric_limits<int>::max()).value_or(42); }

void Declaration::limit_draws(const std::string& parameter, Index draws) const {
  constexpr Index most = 200'000'000;
  if (draws <= most) return;
  reject(parameter, "the model is too large: this takes " + counted(draws, "random weight") + ", and the limit is " +
                        std::to_string(most));
}

std::vector<double> Declaration::bounds(const std::string& name, std::size_t count) {
  const std::vector<std::string> parts = split(text(name).value_or(""), '|');
  std::vector<double> values(count, parts.size() == 1 ? number(name).value_or(missing) : missing);
  if (parts.size() == 1) return values;
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = parts.size() == count ? parse_number(parts[i]).value_or(missing) : missing;
    if (!std::isfinite(values[i]))
      reject(name, name + " must be one finite number, or one for each of the term's " +
                       counted(static_cast<Index>(count), "input"));
  }
  return values;
}

void Declaration::read_ranges() {
  if (axes_[first_axis_].scale == Axis::Scale::level) return;
  const auto first = axes_.begin() + static_cast<Index>(first_axis_);
  const std::size_t count =
      std::count_if(first, axes_.end(), [](const Axis& axis) { return axis.input == axis.range_input; });
  const std::vector<double> lows = bounds("min", count);
  const std::vector<double> highs = bounds("max", count);
  for (auto axis = first; axis != axes_.end(); ++axis) {
    const auto own = std::ranges::find(first, axes_.end(), axis->range_input, &Axis::input) - first;
    axis->min = lows[own];
    axis->max = highs[own];
    if (axis->min >= axis->max) reject("max", "max must be above min");
  }
}

void Declaration::take_levels(Input::Kind kind, std::vector<std::string> stated, int most, bool takes_unseen) {
  const int input = index_of({variable_, kind, std::move(stated), most, 0, takes_unseen});
  axes_.push_back({input, input, Axis::Scale::level});
}

}  // namespace tamarack::internal
