// One term's value and variance at chosen inputs, in every group. Curves and coefficients are both read this way.
#pragma once

#include "design/layout.hpp"
#include "model/model.hpp"
#include "terms/axis_range.hpp"

namespace tamarack::internal {

/// The values that one variable takes.
struct Sweep {
  enum class Kind : std::uint8_t {
    stated,   ///< as they are; a category's count its levels
    bounded,  ///< the same, with no result outside a group's range
    shares    ///< of each group's range
  };

  Axis axis;
  Kind kind = Kind::stated;
  std::vector<double> values;

  [[nodiscard]] bool has_levels() const { return axis.scale == Axis::Scale::level; }
  [[nodiscard]] Index size() const { return std::ssize(values); }

  /// The input that a value stands for, in a group with these ranges.
  KOKKOS_INLINE_FUNCTION static double input_at(const Axis& axis, Kind kind, double value, const double* ranges) {
    const AxisRange range(axis, ranges);
    if (kind == Kind::stated) return value;
    const double x = kind == Kind::shares ? (1 - value) * range.low + value * range.high : value;
    const double within = clamped(x, range.low, range.high) + 0.0;  // never -0
    const double slack = AxisRange::rounding * greater(math::fabs(range.low), math::fabs(range.high));
    return kind == Kind::shares || math::fabs(x - within) <= slack ? within : missing;
  }
};

/// An axis for each variable that a term reads. All of a variable's inputs get one value: with history, a steady state.
std::vector<Axis> variables_of(const Basis& basis, Index term);

/// Whether the first of those only multiplies the rest of the term, as a number in `by=` does.
bool has_multiplier(const Basis& basis, Index term);

/// The first `count` levels of a category, or as many even steps across each group's range. One step is its middle.
Sweep sweep_of(const Basis& basis, const Axis& axis, Index count);

/// Every combination of the sweeps' values, with the last sweep running fastest.
struct Probes {
  Index term = 0;
  std::vector<Sweep> sweeps;
  bool is_centred = true;  ///< over the training rows

  /// A margin of harmonics, or -1. The values of its sweep come in sets, and set j reads harmonic j alone.
  int harmonic_margin = -1;

  [[nodiscard]] Index size() const { return sweeps.empty() ? 1 : stride(0) * sweeps[0].size(); }
  /// How many probes lie from one value of a sweep to the next.
  [[nodiscard]] Index stride(Index sweep) const;
  [[nodiscard]] Index place(Index sweep, Index probe) const { return probe / stride(sweep) % sweeps[sweep].size(); }
};

/// By group and probe. They are NaN in a group that is not `ok`, and so are all variances with no covariance.
struct Probed {
  HostMatrix<double> values;
  HostMatrix<double> variances;  ///< with the term's own γ; infinite where nothing fixed the value
};

/// For the groups that a model holds.
class Prober {
 public:
  Prober(const ExecutionSpace& space, const Model& model);

  Probed read(const Probes& probes);

 private:
  const Model& model_;
  Workers workers_;
  Layout layout_;
  GroupFits<MemorySpace> fits_;
};

}  // namespace tamarack::internal
