#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <tamarack/options.hpp>

#include "families/family.hpp"
#include "terms/registry.hpp"

namespace tamarack::internal {

/// One effect: a term by itself, or a factor of a tensor product.
struct Margin {
  AnyEffect effect;
  Extrapolation extrapolation = Extrapolation::continued;
  int first_axis = 0;
  int axes = 0;

  [[nodiscard]] bool has_shape() const {
    const Spline* spline = std::get_if<Spline>(&effect);
    return spline != nullptr && spline->constraint.order > 0;
  }

  /// Whether the ends of one of its axes shape its columns.
  [[nodiscard]] bool reads_range(const Axis& axis) const {
    return axis.scale == Axis::Scale::unit ||
           (axis.scale == Axis::Scale::own && extrapolation != Extrapolation::continued);
  }
};

/// What a formula says of one margin's penalty, its `te` included.
struct StatedPenalty {
  std::optional<double> ap;
  bool is_auto = false;
  bool is_line = false;  ///< an l() that is a term by itself, and so is not shrunk by default
};

struct Term {
  std::string label;  ///< such as "s(temp)", and unique in the formula
  int first_margin = 0;
  int margins = 0;
  std::size_t position = 0;
  bool has_by = false;  ///< its first margin is its `by=`, which has no `ap`
};

/// A checked formula: typed terms, before any data.
struct Formula {
  /// Throws a UsageError that points at the first mistake. Some defaults depend on the options' `time` and `rules`.
  static Formula parse(const std::string& text, const FitOptions& options = {});

  [[nodiscard]] bool reads_history() const { return std::ranges::any_of(inputs, &Input::reads_history); }
  [[nodiscard]] bool reads_own_target() const {
    return std::ranges::any_of(inputs, [&](const Input& input) { return input.variable.column == target; });
  }
  /// Whether a row's prediction depends on the rows before it.
  [[nodiscard]] bool needs_order() const { return adapts || reads_history(); }
  [[nodiscard]] bool has_shapes() const {
    return std::ranges::any_of(margins, [](const Margin& margin) { return margin.has_shape(); });
  }

  std::string text;
  std::string target;
  int rules = 0;  ///< as in FitOptions
  bool adapts = false;
  std::vector<Input> inputs;
  std::vector<Axis> axes;
  std::vector<Margin> margins;
  std::vector<StatedPenalty> penalties;  ///< by margin
  std::vector<Term> terms;
  Family family;
  std::vector<int> offsets;              ///< the inputs that are added to the linear predictor
  std::shared_ptr<const Formula> scale;  ///< of the squared residuals, for `--scale`; it has the same inputs
};

/// `ap` is at most this far from 0, which keeps λ·T and its square within double precision.
inline constexpr double widest_ap = 100;

}  // namespace tamarack::internal
