#include "forecast/recursion.hpp"

#include "design/design.hpp"
#include "design/tile_products.hpp"
#include "families/response.hpp"
#include "forecast/axis_limits.hpp"

namespace tamarack::internal {
namespace {

/// Whether the prediction is linear in the targets that it reads, so that a trend may go on through them.
bool is_linear_in_target(const Formula& formula) {
  const auto only_shifts = [](const Variable& variable) {
    return std::ranges::all_of(variable.steps, [](const Step& step) { return step.reads_history(); });
  };
  const auto is_linear_offset = [&](int input) {
    return formula.inputs[input].variable.column != formula.target || only_shifts(formula.inputs[input].variable);
  };
  if (!formula.family.is_linear() || !std::ranges::all_of(formula.offsets, is_linear_offset)) return false;
  return std::ranges::all_of(formula.terms, [&](const Term& term) {
    int readers = 0;
    bool linear = true;
    for (const Margin& margin : std::span(formula.margins).subspan(term.first_margin, term.margins)) {
      bool reads = false;
      for (const Axis& axis : std::span(formula.axes).subspan(margin.first_axis, margin.axes)) {
        const Variable& variable = formula.inputs[axis.input].variable;
        if (variable.column != formula.target) continue;
        reads = true;
        linear = linear && only_shifts(variable);
      }
      if (!reads) continue;
      ++readers;
      linear = linear && (std::holds_alternative<Linear>(margin.effect) || std::holds_alternative<Pid>(margin.effect) ||
                          std::holds_alternative<Multiplier>(margin.effect));
    }
    return linear && readers <= 1;
  });
}

/// A worker has a series. A tile's first lane has a row's inputs, and two more move each probed input up and down.
struct RecursionTask {
  Design design;
  Matrix<double> coefficients;
  Matrix<double> term_means;
  Array<double> smearing;
  Matrix<double> target_ranges;
  bool holds_range;
  Chains chains;
  Array<int> node_of_input;
  Array<int> probed;
  Array<OpenRows::Row> list;
  Array<Span> runs;
  Index table_rows;
  Matrix<double> blends;
  Matrix<double> outputs;

  struct Scratch {
    Tile tile;
    double* total;
    double* part;
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    return {Tile(design.layout, arena), arena.take<double>(design.layout.stride()),
            arena.take<double>(design.layout.stride())};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    for (Index slot = runs(item).begin; slot < runs(item).end; ++slot) {
      const OpenRows::Row own = list(slot);
      if (own.row >= table_rows) continue;
      worker.once([&] { chains.derive(own.row, own.usual_step, true); });
      worker.each(design.layout.inputs, [&](int input) { load(scratch.tile, own, input); });
      const bool has_inputs = own.is_fitted && is_complete(scratch.tile, own.group);
      const double shift = has_inputs ? evaluate(worker, scratch, own.group, slot) : missing;
      worker.once([&] {
        record(scratch.total, own, slot, shift);
        chains.derive(own.row, own.usual_step, false);
      });
    }
  }

  /// A share of the input's range, so that steps and wiggles have the slope of their surroundings.
  [[nodiscard]] KOKKOS_FUNCTION double nudge(Index group, int input) const {
    return 0.05 * (design.ranges(group, 2 * input + 1) - design.ranges(group, 2 * input));
  }

  KOKKOS_FUNCTION void load(const Tile& tile, const OpenRows::Row& own, int input) const {
    const InputColumn& column = design.source.inputs(input);
    const int node = node_of_input(input);
    double value = column.values.value(own.row);
    if (node >= 0 && chains.is_pending(node, own.row))
      value = column.stand_ins != nullptr ? missing : chains.value(node, own.row);
    if (column.has_levels) value = column.levels.find(value);
    double* lanes = tile.inputs + input * tile.stride;
    Worker::inner(design.layout.tile_rows, [=](int lane) { lanes[lane] = value; });
    for (std::size_t i = 0; i < probed.size(); ++i) {
      if (probed(i) != input) continue;
      lanes[1 + 2 * i] += nudge(own.group, input);
      lanes[2 + 2 * i] -= nudge(own.group, input);
    }
  }

  [[nodiscard]] KOKKOS_FUNCTION bool is_complete(const Tile& tile, Index group) const {
    for (int input = 0; input < design.layout.inputs; ++input) {
      const double value = tile.inputs[input * tile.stride];
      if (!is_finite(value) || (design.source.inputs(input).has_levels && value == LevelIndex::unseen)) return false;
    }
    for (std::size_t i = 0; i < design.layout.axes.size(); ++i) {
      const Axis& axis = design.layout.axes(i);
      if (AxisLimits(axis, row_of(design.ranges, group)).marks_of(tile.inputs[axis.input * tile.stride]) ==
          AxisLimits::too_far)
        return false;
    }
    return true;
  }

  /// Leaves each lane's linear predictor in `total`, and returns adaptation's part of the first.
  [[nodiscard]] KOKKOS_FUNCTION double evaluate(const Worker& worker, const Scratch& scratch, Index group,
                                                Index slot) const {
    const Layout& layout = design.layout;
    const Tile& tile = scratch.tile;
    const int lanes = layout.tile_rows;
    const double* own = row_of(coefficients, group);
    const double* blend = blends.size() > 0 ? row_of(blends, slot) : nullptr;
    double* total = scratch.total;
    double* part = scratch.part;
    worker.lanes(lanes, [&](int lane) {
      tile.faults[lane] = Fault::none;
      tile.zeros[lane] = 0;
    });
    evaluate_terms(worker, layout, tile, {row_of(design.ranges, group), row_of(design.state, group)}, lanes);
    sum_offsets(worker, layout.offsets, tile.inputs, tile.stride, lanes, total);
    double shift = blend != nullptr ? blend[0] : 0;
    worker.lanes(lanes, [=, level = own[0] + shift](int lane) { total[lane] += level; });
    for (int t = 0; t < layout.term_count(); ++t) {
      worker.lanes(lanes, [=](int lane) { part[lane] = 0; });
      add_term_values(worker, tile, layout.terms(t), 1 + 2 * static_cast<int>(probed.size()), own, part);
      const double slope = blend != nullptr ? blend[1 + t] : 0;
      const double mean = term_means(group, t);
      worker.lanes(lanes, [=](int lane) { total[lane] += part[lane] + slope * (part[lane] - mean); });
      shift += slope * (part[0] - mean);
    }
    return shift;
  }

  /// A `shift` of NaN is a row with no forecast.
  KOKKOS_FUNCTION void record(const double* total, const OpenRows::Row& own, Index slot, double shift) const {
    double* out = row_of(outputs, slot);
    double low = target_ranges(own.group, 0);
    double high = target_ranges(own.group, 1);
    const double mean =
        is_missing(shift) ? missing : Response(design.layout.family, smearing(own.group), low).mean(total[0]);
    if (blends.size() > 0) {
      low = lesser(low, blends(slot, blends.extent(1) - 2));
      high = greater(high, blends(slot, blends.extent(1) - 1));
    }
    const bool is_held = holds_range && (mean < low || mean > high);
    out[Recursed::shift] = shift;
    out[Recursed::held] = is_held ? clamped(mean, low, high) : missing;
    for (std::size_t i = 0; i < probed.size(); ++i) {
      const double step = nudge(own.group, probed(i));
      out[Recursed::slopes + i] =
          step > 0 && !is_missing(shift) ? (total[1 + 2 * i] - total[2 + 2 * i]) / (2 * step) : 0;
    }
    if (chains.is_pending(0, own.row)) chains.value(0, own.row) = is_held ? out[Recursed::held] : mean;
  }
};

}  // namespace

Recursed recurse(const ExecutionSpace& space, const Model& model, const ForecastOptions& options,
                 const LoadedBlock& block, const Matrix<double>& blends, OpenRows& open) {
  const Formula& formula = model.basis.formula();
  const HostFits& fits = model.fits;
  DeviceCopies own_copies;
  DeviceCopies& copies = options.copies != nullptr ? *options.copies : own_copies;
  Recursed recursed;
  for (int input = 0; options.has_bounds() && input < std::ssize(formula.inputs); ++input) {
    if (open.node_of_input[input] >= 0 && !formula.inputs[input].has_levels()) recursed.probed.push_back(input);
  }
  Design design{Layout(space, model.basis.has_trend() ? model.basis.widened() : model.basis),
                block.rows.source(),
                copies.of(space, fits.ranges),
                copies.of(space, fits.state),
                {}};
  design.layout.make_lean();
  design.layout.tile_rows = round_up(1 + 2 * static_cast<int>(recursed.probed.size()), lane_count);

  const auto nodes = upload(space, "chain_nodes", open.nodes);
  const auto values = on_device(space, open.values);
  const auto pending = on_device(space, open.pending);
  const auto earlier = on_device(space, open.earlier);
  const auto times = on_device(space, open.times);
  std::vector<Span> runs = open.series;
  std::erase_if(runs, [](Span run) { return run.size() == 0; });
  // A curve says nothing beyond its data, and its own forecasts would carry it ever further.
  const bool holds_range = formula.rules > 1 && !is_linear_in_target(formula);
  const RecursionTask task{
      design,
      copies.of(space, fits.coefficients),
      copies.of(space, fits.term_means),
      copies.of(space, fits.smearing),
      copies.of(space, fits.target_ranges),
      holds_range,
      {nodes.data(), open.chains().count, open.chains().rows, values.data(), pending.data(), earlier.data(),
       times.data()},
      upload(space, "node_of_input", open.node_of_input),
      upload(space, "probed", recursed.probed),
      upload(space, "open_rows", open.list),
      upload(space, "open_series", runs),
      block.table.rows(),
      blends,
      allocate<Matrix<double>>("recursed", open.size(), Recursed::slopes + recursed.probed.size())};
  Workers(space).run("recurse", std::ssize(runs), task);
  open.values = on_host(space, values);
  recursed.values = on_host(space, task.outputs);
  return recursed;
}

}  // namespace tamarack::internal
