#include "explain/term_curves.hpp"

#include <cmath>

#include <fmt/format.h>

#include "forecast/block_predictor.hpp"

namespace tamarack::internal {
namespace {

TermCurve::Dimension dimension_of(const Model& model, const Sweep& sweep) {
  TermCurve::Dimension dimension{model.basis.formula().inputs[sweep.axis.input].name(), {}, {}};
  const Labels& levels = model.basis.levels_and_periods()[sweep.axis.input].levels;
  for (Index i = 0; i < sweep.size(); ++i) {
    if (sweep.has_levels()) dimension.levels.push_back(levels.name(i));
    dimension.values.push_back(Sweep::input_at(sweep.axis, sweep.kind, sweep.values[i], model.fits.ranges.data()));
  }
  return dimension;
}

}  // namespace

TermCurve TermTracer::trace(Index term) {
  const std::vector<Axis> axes = variables_of(model_.basis, term);
  const Index steps = axes.size() == 1 ? 120 : 32;
  TermCurve curve;
  Probes probes{term, {}};
  for (const Axis& axis : axes) {
    const bool varies = curve.dimensions.size() < 2;
    probes.sweeps.insert(probes.sweeps.begin(), sweep_of(model_.basis, axis, varies ? steps : 1));
    TermCurve::Dimension dimension = dimension_of(model_, probes.sweeps.front());
    const Index levels = model_.basis.levels_and_periods()[axis.input].levels.size();
    if (!varies) {
      curve.remark += fmt::format("{} at {}. ", dimension.name,
                                  levels > 0 ? dimension.levels[0] : fmt::format("{:.4g}", dimension.values[0]));
      continue;
    }
    if (levels > std::ssize(dimension.levels))
      curve.remark += fmt::format("The first {} of {} levels. ", dimension.levels.size(), levels);
    curve.dimensions.push_back(std::move(dimension));
  }
  const Probed found = prober_.read(probes);
  curve.values.assign(row_of(found.values, 0), row_of(found.values, 1));
  if (!model_.options.covariance) return curve;
  const double reach = interval_reaches(model_, 0.95)(0);
  for (Index i = 0; i < probes.size(); ++i) curve.margins.push_back(reach * std::sqrt(found.variances(0, i)));
  return curve;
}

}  // namespace tamarack::internal
