#include "explain/curves.hpp"

#include <cmath>

#include <fmt/format.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "explain/units.hpp"

namespace tamarack::internal {
namespace {

constexpr Index most_varied_numbers = 2;

/// "x", "x2" and so on.
std::string numbered(const std::string& name, Index place) {
  return place == 0 ? name : name + std::to_string(place + 1);
}

void share_range(Sweep& sweep, const std::vector<double>& ranges) {
  for (double& value : sweep.values) value = Sweep::input_at(sweep.axis, sweep.kind, value, ranges.data());
  // A coordinate has no value twice, even where the input is constant.
  if (sweep.values.front() == sweep.values.back()) sweep.values.resize(1);
  sweep.kind = Sweep::Kind::bounded;
}

GridVariable coordinate_of(const Model& model, const Sweep& sweep) {
  const std::string name = model.basis.formula().inputs[sweep.axis.input].name();
  const Labels& levels = model.basis.levels_and_periods()[sweep.axis.input].levels;
  GridVariable coordinate = GridVariable::coordinate(name, sweep.has_levels() ? levels : Labels{sweep.values, {}});
  if (levels.is_text()) return coordinate;
  const InputUnits units(model, sweep.axis.input);
  if (!units.of_values.empty()) coordinate.attributes["units"] = {{}, {units.of_values}};
  if (!units.calendar.empty()) coordinate.attributes["calendar"] = {{}, {units.calendar}};
  return coordinate;
}

/// To the second, for some of each group's values.
Column dates_of(const Model& model, int input, const HostMatrix<double>& inputs, Span rows) {
  std::vector<double> values;
  for (std::size_t group = 0; group < inputs.extent(0); ++group)
    values.insert(values.end(), &inputs(group, rows.begin), &inputs(group, rows.begin) + rows.size());
  Times times = input_encoding(model).times(Column(values), model.basis.formula().inputs[input].variable.column);
  for (Column* seconds : {&times.instants, &times.wall})
    *seconds = map_values(*seconds, [](double time) { return std::round(time); });
  return times.as_text();
}

}  // namespace

Curves::Curves(const Model& outline, Index points, const std::vector<double>& shared_ranges) : Readout(outline) {
  constexpr Index most_points = 1'000'000;
  if (points < 2 || points > most_points)
    throw UsageError(fmt::format("--points takes a whole number from 2 to {}, not {}", most_points, points));
  for (Index term = 0; term < std::ssize(outline.basis.formula().terms); ++term) {
    if (outline.basis.columns(term).size() > 0) add_curve(term, points, shared_ranges);
  }
}

void Curves::add_curve(Index term, Index points, const std::vector<double>& shared_ranges) {
  const Basis& basis = outline().basis;
  Curve curve{{term, {}}, 0, {}, effect_units(outline())};
  Index numbers = 0;
  double rows = 1;
  for (const Axis& axis : variables_of(basis, term)) {
    const bool has_levels = axis.scale == Axis::Scale::level;
    if (curve.probes.sweeps.empty() && has_multiplier(basis, term)) {
      curve.probes.sweeps.push_back({axis, Sweep::Kind::stated, {1}});
      curve.probes.is_centred = false;
      curve.units = units_per(curve.units, InputUnits(outline(), axis.input).of_lengths);
      continue;
    }
    if (!has_levels && ++numbers > most_varied_numbers) {
      curve.probes.sweeps.push_back(sweep_of(basis, axis, 1));
      continue;
    }
    Sweep sweep = sweep_of(basis, axis, has_levels ? most_columns : points);
    if (!has_levels && !shared_ranges.empty()) share_range(sweep, shared_ranges);
    rows *= static_cast<double>(sweep.size());
    curve.probes.sweeps.insert(curve.probes.sweeps.begin() + (has_levels ? curve.varied : numbers - 1),
                               std::move(sweep));
    ++curve.varied;
  }
  const std::string& label = basis.formula().terms[term].label;
  constexpr double row_bytes = 100;
  require_memory("one group's curves, up to " + in_quotes(label) + " with " + counted(points, "point") + ",",
                 row_bytes * (rows + static_cast<double>(width())), usable_memory());
  curve.rows = {width(), width() + curve.probes.size()};
  term_codes_.resize(curve.rows.end, static_cast<std::int32_t>(term_names_.size()));
  term_names_.push_back(label);
  curves_.push_back(std::move(curve));
}

Estimates Curves::estimate(const ExecutionSpace& space, const Model& part) const {
  const Estimates estimates = Estimates::unknown(part.held.size(), width(), false);
  Prober prober(space, part);
  for (const Curve& curve : curves_) {
    const Probed found = prober.read(curve.probes);
    for_host_items("curves", part.held.size(), [&](Index group) {
      std::copy_n(row_of(found.values, group), curve.rows.size(), &estimates.values(group, curve.rows.begin));
      std::transform(row_of(found.variances, group), row_of(found.variances, group + 1),
                     &estimates.se(group, curve.rows.begin), [](double variance) { return std::sqrt(variance); });
    });
  }
  return estimates;
}

HostMatrix<double> Curves::inputs_at(const Model& part, Index place) const {
  const auto inputs = allocate<HostMatrix<double>>("curve_inputs", part.held.size(), width());
  for_host_items("curve_inputs", part.held.size(), [&](Index group) {
    std::fill_n(row_of(inputs, group), width(), missing);
    for (const Curve& curve : curves_) {
      if (place >= curve.varied) continue;
      const Sweep& sweep = curve.probes.sweeps[place];
      const std::vector<double>& levels = part.basis.levels_and_periods()[sweep.axis.input].levels.numbers;
      if (!sweep.has_levels() && part.fits.status(group) != Status::ok) continue;
      const Index stride = curve.probes.stride(place);
      for (Index row = curve.rows.begin, i = 0; row < curve.rows.end; row += stride, i = (i + 1) % sweep.size()) {
        const double x = Sweep::input_at(sweep.axis, sweep.kind, sweep.values[i], row_of(part.fits.ranges, group));
        std::fill_n(&inputs(group, row), stride, levels.empty() ? x : levels[i]);
      }
    }
  });
  return inputs;
}

std::optional<Column> Curves::labels_at(const HostMatrix<double>& inputs, Index place) const {
  const auto groups = static_cast<Index>(inputs.extent(0));
  std::vector<std::int32_t> codes;
  std::vector<std::string> texts;
  for (const Curve& curve : curves_) {
    if (place >= curve.varied) continue;
    const Sweep& sweep = curve.probes.sweeps[place];
    if (!sweep.has_levels() && !InputUnits(outline(), sweep.axis.input).are_dates()) continue;
    codes.resize(inputs.size(), -1);
    const auto first = static_cast<std::int32_t>(texts.size());
    const Column dates = sweep.has_levels() ? Column() : dates_of(outline(), sweep.axis.input, inputs, curve.rows);
    for (Index group = 0; group < groups; ++group) {
      for (Index row = 0; row < curve.rows.size(); ++row) {
        const Index code = sweep.has_levels()
                               ? curve.probes.place(place, row)
                               : static_cast<const std::int32_t*>(dates.view().data)[group * curve.rows.size() + row];
        if (code >= 0) codes[group * width() + curve.rows.begin + row] = first + static_cast<std::int32_t>(code);
      }
    }
    if (sweep.has_levels()) {
      const Labels& levels = outline().basis.levels_and_periods()[sweep.axis.input].levels;
      for (Index level = 0; level < levels.size(); ++level) texts.push_back(levels.name(level));
    } else {
      texts.insert(texts.end(), dates.texts().begin(), dates.texts().end());
      if (dates.texts().empty()) texts.emplace_back("-30000-01-01T00:00:00+00:00");  // the longest
    }
  }
  return texts.empty() ? std::nullopt : std::optional(Column(std::move(codes), std::move(texts)));
}

Table Curves::own_columns(const Model& part, const Estimates& estimates) const {
  Table table;
  table.add("term", texts_in_each(part.held.size(), term_codes_, term_names_));
  Index places = 1;
  for (const Curve& curve : curves_) places = std::max(places, curve.varied);
  std::vector<HostMatrix<double>> inputs;
  for (Index place = 0; place < places; ++place)
    table.add(numbered("x", place), flattened(inputs.emplace_back(inputs_at(part, place))));
  table.add("effect", flattened(estimates.values));
  table.add("se", flattened(estimates.se));
  for (Index place = 0; place < places; ++place) {
    if (const auto labels = labels_at(inputs[place], place)) table.add(numbered("label", place), *labels);
  }
  return table;
}

std::vector<MapLayer> Curves::layers() const {
  std::vector<MapLayer> layers;
  for (const Curve& curve : curves_) {
    const std::string& term = term_names_[layers.size()];
    layers.push_back({term, "effect", curve.units, curve.rows});
    for (Index place = 0; place < curve.varied; ++place)
      layers.back().coordinates.push_back(coordinate_of(outline(), curve.probes.sweeps[place]));
  }
  return layers;
}

std::vector<std::string> Curves::notes(const GroupCounts& counts) const {
  std::vector<std::string> lines = Readout::notes(counts);
  const Formula& formula = outline().basis.formula();
  for (const Curve& curve : curves_) {
    std::vector<std::string> held;
    for (const Sweep& sweep : curve.probes.sweeps) {
      if (sweep.kind == Sweep::Kind::shares && sweep.size() == 1)
        held.push_back(formula.inputs[sweep.axis.input].name());
    }
    if (held.empty()) continue;
    lines.push_back("the curve of " + in_quotes(formula.terms[curve.probes.term].label) + " holds " +
                    counted(std::ssize(held), "input") + " at the middle of each group's range" + in_columns(held));
  }
  return lines;
}

}  // namespace tamarack::internal
