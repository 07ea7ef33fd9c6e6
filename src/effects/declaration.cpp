#include "effects/declaration.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace tamarack {

Declaration::Declaration(const std::string& formula, const Expression& call, std::vector<Input>& inputs,
                         std::vector<Axis>& axes)
    : Parameters(formula, call), inputs_(inputs), axes_(axes) {
  if (call.operands.empty()) reject_formula(formula, call.position, call.name + "() needs an input");
  if (call.operands.size() > 1) {
    reject_formula(formula, call.operands[1].position,
                   call.name + "() takes one input, and parameters by name; te() joins terms of several inputs");
  }
  if (const Expression& operand = call.operands[0]; operand.is_call) {
    reject_formula(formula, operand.position,
                   "unknown function " + in_quotes(operand.name) + "; a column name with brackets goes in backticks");
  }
}

int Declaration::index_of(const Input& input) {
  const auto index = std::ranges::find(inputs_, input) - inputs_.begin();
  if (index == std::ssize(inputs_)) inputs_.push_back(input);
  return static_cast<int>(index);
}

void Declaration::take_number(Axis::Scale scale, Input::Kind kind) {
  const int input = index_of({column(), kind});
  const Axis axis{input, input, scale, number("min").value_or(missing), number("max").value_or(missing)};
  if (axis.min >= axis.max) reject("max", "max must be above min");
  axes_.push_back(axis);
}

void Declaration::take_levels(Input::Kind kind, std::vector<std::string> stated, int most) {
  const int input = index_of({column(), kind, std::move(stated), most});
  axes_.push_back({input, input, Axis::Scale::level});
}

}  // namespace tamarack
