#include "explain/parameters.hpp"

#include <fmt/format.h>

#include "explain/units.hpp"
#include "time/derive.hpp"

namespace tamarack::internal {
namespace {

void add_line(TermParameters& own, const Model& model, const Axis& axis) {
  const InputUnits input(model, axis.input);
  own.probes.sweeps.push_back({axis, axis.scale == Axis::Scale::unit ? Sweep::Kind::shares : Sweep::Kind::stated, {1}});
  own.lines.push_back(axis);
  own.step *= input.are_dates() ? input.year : 1;
  own.units = units_per(own.units, input.are_dates() ? "year" : input.of_lengths);
}

void add_cycle(TermParameters& own, const Model& model, const Margin& margin) {
  const Formula& formula = model.basis.formula();
  const Axis& axis = formula.axes[margin.first_axis];
  const auto& fourier = std::get<Fourier>(margin.effect);
  own.harmonics = fourier.harmonics;
  own.period = fourier.period;
  own.cycle_start = cycle_of(formula.inputs[axis.input].variable, {}).value_or(Cycle{0, 0}).first;
  own.peak_units = InputUnits(model, axis.input).of_lengths;
  own.probes.sweeps.push_back({axis, Sweep::Kind::stated, {}});
  for (int j = 1; j <= fourier.harmonics; ++j) {
    for (const double phase : TermParameters::phases) own.probes.sweeps.back().values.push_back(phase * own.period / j);
  }
}

}  // namespace

std::optional<TermParameters> TermParameters::of(const Model& model, Index term) {
  const Formula& formula = model.basis.formula();
  const Term& layout = formula.terms[term];
  if (model.basis.columns(term).size() == 0 || std::ssize(variables_of(model.basis, term)) != layout.margins)
    return std::nullopt;
  TermParameters own;
  own.probes.term = term;
  own.units = effect_units(model);
  for (int index = layout.first_margin; index < layout.first_margin + layout.margins; ++index) {
    const Margin& margin = formula.margins[index];
    const Axis& axis = formula.axes[margin.first_axis];
    const Fourier* fourier = std::get_if<Fourier>(&margin.effect);
    if (axis.scale == Axis::Scale::level) {
      own.probes.sweeps.push_back(sweep_of(model.basis, axis, most_columns));
    } else if (std::holds_alternative<Linear>(margin.effect) ||
               (index == layout.first_margin && has_multiplier(model.basis, term))) {
      add_line(own, model, axis);
    } else if (fourier != nullptr && fourier->cyclic && margin.extrapolation == Extrapolation::continued &&
               own.probes.harmonic_margin < 0) {
      own.probes.harmonic_margin = index;
    } else {
      return std::nullopt;
    }
  }
  if (own.probes.harmonic_margin >= 0) add_cycle(own, model, formula.margins[own.probes.harmonic_margin]);
  own.probes.is_centred = own.lines.empty() && own.harmonics == 0;
  return own;
}

std::string TermParameters::name(const Basis& basis, Index parameter) const {
  const Index probe = parameter / per_cell() * (probes.size() / cells());
  GroupKeys cell;  // its levels are joined as a group's keys are
  for (Index sweep = 0; sweep < std::ssize(probes.sweeps); ++sweep) {
    if (!probes.sweeps[sweep].has_levels()) continue;
    const Labels& levels = basis.levels_and_periods()[probes.sweeps[sweep].axis.input].levels;
    cell.columns.emplace_back();
    cell.labels.push_back({{}, {levels.name(probes.place(sweep, probe))}});
    cell.codes.push_back({0});
  }
  if (probes.is_centred) return cell.name(0);
  const std::string kind =
      harmonics == 0 ? "slope"
                     : fmt::format("{}_{}", is_peak(parameter) ? "peak" : "amplitude", parameter % per_cell() / 2 + 1);
  return cell.columns.empty() ? kind : kind + ":" + cell.name(0);
}

double TermParameters::scale(const double* ranges) const {
  if (harmonics > 0 && AxisRange(probes.sweeps.back().axis, ranges).input_is_constant) return missing;
  double factor = step;
  for (const Axis& axis : lines) {
    const AxisRange range(axis, ranges);
    if (axis.scale == Axis::Scale::unit) factor = range.input_is_constant ? missing : factor / range.half_span();
  }
  return factor;
}

}  // namespace tamarack::internal
