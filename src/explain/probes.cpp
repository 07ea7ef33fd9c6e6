#include "explain/probes.hpp"

#include "core/text.hpp"
#include "design/evaluate.hpp"
#include "design/tile_products.hpp"
#include "design/tile_variances.hpp"

namespace tamarack::internal {
namespace {

/// How one input of the term follows its variable's sweep.
struct SweptInput {
  int input;
  Axis axis;  ///< of the sweep
  Sweep::Kind kind;
  Index first;  ///< of its values
  Index count;
  Index stride;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index place(Index probe) const { return probe / stride % count; }
};

struct ProbeTask {
  Layout layout;  ///< with the one term
  Index term;
  bool is_centred;
  Array<SweptInput> inputs;
  Array<double> settings;
  PenaltyBlock harmonics;  ///< of size 0 if no margin is read a harmonic at a time
  SweptInput phases;
  GroupFits<MemorySpace> fits;
  Index pieces;  ///< of each group's probes
  Matrix<double> values;
  Matrix<double> variances;

  struct Scratch {
    Tile tile;
    double* sums;
    double* products;
    double* spare;
    double* pulls;  ///< V·m, on the term's columns, where m is their means
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    const Index stride = layout.stride();
    return {Tile(layout, arena), arena.take<double>(stride), arena.take<double>(stride),
            arena.take<double>(has_covariance() ? layout.dense_slots * stride : 0), arena.take<double>(layout.size)};
  }

  [[nodiscard]] KOKKOS_FUNCTION bool has_covariance() const { return fits.covariance.size() > 0; }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Index group = item / pieces;
    if (fits.status(group) != Status::ok) return;
    const Centre centre = has_covariance() ? find_centre(worker, group, scratch.pulls) : Centre();
    const Span own = Span{0, static_cast<Index>(values.extent(1))}.part(item % pieces, pieces);
    for (Index first = own.begin; first < own.end; first += layout.tile_rows) {
      const auto count = static_cast<int>(lesser<Index>(layout.tile_rows, own.end - first));
      load(worker, scratch.tile, group, first, count);
      if (harmonics.size > 0) keep_one_harmonic(worker, scratch.tile, first, count);
      multiply_by(worker, scratch, count, row_of(fits.coefficients, group));
      worker.lanes(count, [=, mean = is_centred ? fits.term_means(group, term) : 0.0, faults = scratch.tile.faults,
                           products = scratch.products, out = row_of(values, group) + first](int row) {
        out[row] = faults[row] == Fault::none ? products[row] - mean : missing;
      });
      if (has_covariance()) find_variances(worker, scratch, group, centre, count, row_of(variances, group) + first);
    }
  }

  /// Of the term's mean over the training rows.
  struct Centre {
    double variance = 0;
    double unfixed = 0;
  };

  KOKKOS_FUNCTION Centre find_centre(const Worker& worker, Index group, double* pulls) const {
    const auto columns = static_cast<int>(layout.terms(0).shape.columns);
    const Index first = layout.terms(0).column;
    const double* means = row_of(fits.column_means, group) + first;
    double* own = pulls + first;
    worker.lanes(columns, [=](int i) { own[i] = 0; });
    if (!is_centred) return {};
    for (int j = 0; j < columns; ++j) {
      const double* line = row_of(fits.covariance, group) + (first + j) * layout.size + first;
      worker.lanes(columns, [=](int i) { own[i] += line[i] * means[j]; });
    }
    const double* direction = row_of(fits.unfixed, group) + first;
    return {worker.sum(columns, [=](int i) { return own[i] * means[i]; }),
            worker.sum(columns, [=](int i) { return direction[i] * means[i]; })};
  }

  /// The intercept's column is zero, so that the tile holds the term alone.
  KOKKOS_FUNCTION void load(const Worker& worker, const Tile& tile, Index group, Index first, int count) const {
    const int rows = round_up(count, lane_count);
    const double* ranges = row_of(fits.ranges, group);
    worker.lanes(rows, [=, faults = tile.faults, intercept = tile.slot(0), zeros = tile.zeros](int row) {
      faults[row] = Fault::none;
      intercept[row] = 0;
      zeros[row] = 0;
    });
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const SweptInput& swept = inputs(i);
      double* x = tile.inputs + swept.input * tile.stride;
      worker.each(rows, [&](int row) {
        x[row] = row < count
                     ? Sweep::input_at(swept.axis, swept.kind, settings(swept.first + swept.place(first + row)), ranges)
                     : missing;
        if (!is_finite(x[row])) tile.faults[row] = Fault::missing_input;
      });
    }
    evaluate_terms(worker, layout, tile, {ranges, row_of(fits.state, group)}, rows);
  }

  /// A margin has all its cosines, and then its sines.
  KOKKOS_FUNCTION void keep_one_harmonic(const Worker& worker, const Tile& tile, Index first, int count) const {
    const Shape shape = layout.terms(0).shape;
    const Nonzeros own = tile.of(layout.terms(0));
    const int cosines = harmonics.size / 2;
    worker.each(count, [&](int row) {
      const Index kept = phases.place(first + row) / (phases.count / cosines);
      for (Index run = 0; run < shape.runs; ++run) {
        for (int i = 0; i < shape.width; ++i) {
          if (harmonics.entry_of(own.starts[run * tile.stride + row] + i) % cosines != kept)
            own.values[(run * shape.width + i) * tile.stride + row] = 0;
        }
      }
    });
  }

  KOKKOS_FUNCTION void multiply_by(const Worker& worker, const Scratch& scratch, int count,
                                   const double* vector) const {
    const int rows = round_up(count, lane_count);
    worker.lanes(rows, [products = scratch.products](int row) { products[row] = 0; });
    add_term_values(worker, scratch.tile, layout.terms(0), rows, vector, scratch.products);
  }

  /// (φ - m)ᵀV(φ - m), multiplied out so that φ stays sparse.
  KOKKOS_FUNCTION void find_variances(const Worker& worker, const Scratch& scratch, Index group, Centre centre,
                                      int count, double* out) const {
    double* sums = scratch.sums;
    const double* products = scratch.products;
    TileVariances{layout, scratch.tile, row_of(fits.covariance, group), round_up(count, lane_count)}.find(
        worker, sums, scratch.spare);
    multiply_by(worker, scratch, count, scratch.pulls);
    // The covariance has the γ of a prediction.
    worker.lanes(count, [=, factor = fits.term_gamma(group, term) / fits.gamma(group)](int row) {
      const double variance = factor * (sums[row] - 2 * products[row] + centre.variance);
      sums[row] = variance < 0 ? 0 : variance;
    });
    multiply_by(worker, scratch, count, row_of(fits.unfixed, group));
    worker.lanes(count, [=, faults = scratch.tile.faults](int row) {
      const double variance = math::fabs(products[row] - centre.unfixed) > unfixed_share ? infinity : sums[row];
      out[row] = faults[row] == Fault::none ? variance : missing;
    });
  }
};

std::vector<Axis> axes_of(const Formula& formula, Index term) {
  const Term& own = formula.terms[term];
  const Margin& last = formula.margins[own.first_margin + own.margins - 1];
  return {formula.axes.begin() + formula.margins[own.first_margin].first_axis,
          formula.axes.begin() + last.first_axis + last.axes};
}

/// A term may also read a category's column as a number, or with its levels in another order.
std::vector<double> as_read_by(const Basis& basis, int input, const Sweep& sweep) {
  if (!sweep.has_levels() || input == sweep.axis.input) return sweep.values;
  const Labels& levels = basis.levels_and_periods()[sweep.axis.input].levels;
  const std::vector<std::int32_t> places = basis.levels_and_periods()[input].levels.locate(levels);
  std::vector<double> values(sweep.values.size());
  std::ranges::transform(sweep.values, values.begin(), [&](double value) {
    const auto level = static_cast<Index>(value);
    if (!basis.formula().inputs[input].has_levels()) return parse_value(levels.name(level)).value_or(missing);
    return places[level] < 0 ? missing : places[level];
  });
  return values;
}

}  // namespace

bool has_multiplier(const Basis& basis, Index term) {
  const Formula& formula = basis.formula();
  const std::vector<Axis> axes = axes_of(formula, term);
  const auto reads_it = [&](const Axis& axis) {
    return formula.inputs[axis.input].variable == formula.inputs[axes[0].input].variable;
  };
  return axes.size() > 1 && axes[0].scale == Axis::Scale::own &&
         basis.margin_shape(formula.terms[term].first_margin).columns == 1 &&
         std::ranges::count_if(axes, reads_it) == 1;
}

std::vector<Axis> variables_of(const Basis& basis, Index term) {
  const Formula& formula = basis.formula();
  std::vector<Axis> variables;
  for (const Axis& axis : axes_of(formula, term)) {
    const auto twin = std::ranges::find_if(variables, [&](const Axis& other) {
      return formula.inputs[other.input].variable == formula.inputs[axis.input].variable;
    });
    if (twin == variables.end()) {
      variables.push_back(axis);
    } else if (axis.scale == Axis::Scale::level || twin->scale == Axis::Scale::own) {
      *twin = axis;
    }
  }
  return variables;
}

Sweep sweep_of(const Basis& basis, const Axis& axis, Index count) {
  const bool has_levels = axis.scale == Axis::Scale::level;
  Sweep sweep{axis, has_levels ? Sweep::Kind::stated : Sweep::Kind::shares, {}};
  sweep.values.resize(has_levels ? std::min(count, basis.levels_and_periods()[axis.input].levels.size()) : count);
  std::iota(sweep.values.begin(), sweep.values.end(), 0.0);
  if (has_levels) return sweep;
  for (double& value : sweep.values) value = count == 1 ? 0.5 : value / static_cast<double>(count - 1);
  return sweep;
}

Index Probes::stride(Index sweep) const {
  Index product = 1;
  for (Index later = sweep + 1; later < std::ssize(sweeps); ++later) product *= sweeps[later].size();
  return product;
}

Prober::Prober(const ExecutionSpace& space, const Model& model)
    : model_(model), workers_(space), layout_(space, model.basis) {
  for_each_result([&](const ResultField& /*field*/, auto& device, auto& host) { device = on_device(space, host); },
                  fits_, model.fits);
}

Probed Prober::read(const Probes& probes) {
  const ExecutionSpace& space = workers_.space();
  const Basis& basis = model_.basis;
  const Formula& formula = basis.formula();
  const bool by_harmonic = probes.harmonic_margin >= 0;
  std::vector<SweptInput> inputs;
  std::vector<double> settings;
  SweptInput phases{};
  for (const Axis& axis : axes_of(formula, probes.term)) {
    const auto sweep = std::ranges::find_if(probes.sweeps, [&](const Sweep& own) {
      return formula.inputs[own.axis.input].variable == formula.inputs[axis.input].variable;
    });
    inputs.push_back({axis.input, sweep->axis, sweep->kind, std::ssize(settings), sweep->size(),
                      probes.stride(sweep - probes.sweeps.begin())});
    std::ranges::copy(as_read_by(basis, axis.input, *sweep), std::back_inserter(settings));
    if (by_harmonic && axis.input == formula.axes[formula.margins[probes.harmonic_margin].first_axis].input)
      phases = inputs.back();
  }
  const Index groups = model_.held.size();
  const auto values = allocate<Matrix<double>>("probed_values", groups, probes.size());
  const auto variances = allocate<Matrix<double>>("probed_variances", groups, probes.size());
  fill(space, values, missing);
  fill(space, variances, missing);
  Layout layout = layout_;
  layout.terms = upload(space, "probed_term", std::vector{lay_out_terms(basis)[probes.term]});
  const Index pieces =
      std::min(divide_up(probes.size(), layout.tile_rows), divide_up(workers_.count(), std::max<Index>(1, groups)));
  workers_.run("probe", groups * pieces,
               ProbeTask{layout, probes.term, probes.is_centred, upload(space, "swept_inputs", inputs),
                         upload(space, "settings", settings),
                         by_harmonic ? basis.penalty_blocks()[probes.harmonic_margin] : PenaltyBlock{}, phases, fits_,
                         pieces, values, variances});
  return {on_host(space, values), on_host(space, variances)};
}

}  // namespace tamarack::internal
