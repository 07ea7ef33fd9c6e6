#pragma once

#include "formula/parameters.hpp"
#include "terms/input.hpp"

namespace tamarack::internal {

/// What a basis does past the edges of its range, in the order of the formula's names. A trend is held
/// constant until its basis is widened: see Basis::widened.
enum class Extrapolation : std::uint8_t { continued, constant, trend, linear, saturation };

/// One coordinate of an effect: which input it comes from, and how that is scaled.
struct Axis {
  enum class Scale : std::uint8_t {
    unit,  ///< u in [-1, 1]
    own,   ///< the input's own units
    level  ///< the level's index
  };
  int input = 0;
  int range_input = 0;  ///< the input whose training range sets the scale
  Scale scale = Scale::unit;
  double min = missing;  ///< NaN where the group's own is used
  double max = missing;

  // Where a row is predicted.
  bool is_counted = false;  ///< as outside, when it is past the range
  bool has_trend = false;
  double reach = infinity;  ///< past the range, in ranges
  double least = -infinity;
  double greatest = infinity;
};

/// An effect's constructor reads its parameters from this, and says which inputs it takes, in order.
class Declaration : public Parameters {
 public:
  Declaration(const std::string& formula, const Expression& call, std::vector<Input>& inputs, std::vector<Axis>& axes);

  [[nodiscard]] const Variable& variable() const { return variable_; }

  /// The call's own input.
  void take_number(Axis::Scale scale = Axis::Scale::unit, Input::Kind kind = Input::Kind::number);

  /// The call's own input and those in `others=`. Returns how many they are.
  int take_numbers();

  /// The place among this effect's inputs of the one that a parameter names, which joins them if need be.
  int axis_of(const std::string& parameter, const std::string& name);

  /// Earlier values of the call's own input, on its scale.
  void take_history(Input::Kind kind, int window);

  /// The call's own input, as a category.
  void take_levels(Input::Kind kind, std::vector<std::string> stated, int most, bool takes_unseen);

  int seed();

  /// Rejects a parameter that makes the effect draw more random numbers than any machine should hold.
  void limit_draws(const std::string& parameter, Index draws) const;

  /// Gives the inputs their `min=` and `max=`: one number for all, or a list with one each.
  void read_ranges();

  Extrapolation extrapolation = Extrapolation::continued;  ///< the effect's default
  int rules = 0;                                           ///< as in FitOptions

 private:
  int index_of(const Input& input);
  std::vector<double> bounds(const std::string& name, std::size_t count);

  std::vector<Input>& inputs_;
  std::vector<Axis>& axes_;
  std::size_t first_axis_;
  Variable variable_;
};

}  // namespace tamarack::internal
