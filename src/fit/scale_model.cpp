#include "fit/scale_model.hpp"

#include <cmath>

#include "design/tile_products.hpp"

namespace tamarack::internal {
namespace {

/// What turns a group's linear predictor η into the other fit's column.
struct Conversion {
  double factor = missing;
  double floor = 0;
};

/// Writes each row's squared residual, factor·w·(y - η)² + floor, or its weight, factor·w·e^-η, or w if there is no
/// factor.
struct SubstituteTask {
  Design design;
  Matrix<double> coefficients;
  Array<Conversion> conversions;
  bool writes_weights;
  Array<Segment> segments{};
  Array<double> column{};

  KOKKOS_FUNCTION Tile scratch(Arena& arena) const { return {design.layout, arena}; }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Tile& tile, Index item) const {
    const Segment segment = segments(item);
    const Conversion own = conversions(segment.group);
    design.for_tiles(segment, [&](Index first, int count) {
      design.load_observed(worker, tile, segment.group, first, count);
      find_linear_predictor(worker, design.layout, tile, round_up(count, lane_count),
                            row_of(coefficients, segment.group), tile.linear);
      worker.each(count, [&](int i) {
        const double prior = tile.root_weights[i] * tile.root_weights[i];
        const double residual =
            own.factor * (tile.slot(design.layout.target_slot())[i] - tile.offsets[i] - tile.linear[i]);
        double value = prior * residual * residual + own.floor;
        if (writes_weights) value = is_missing(own.factor) ? prior : prior * own.factor * exponential(-tile.linear[i]);
        column(design.source.row(first + i)) = prior > 0 ? value : missing;
      });
    });
  }
};

/// Puts one model's fit in place of the target or the weights, for as long as it lives.
class Substitution {
 public:
  Substitution(const ExecutionSpace& space, const TrainingSet& training, const Model& model,
               const std::vector<Conversion>& conversions, bool writes_weights)
      : space_(space), original_(training) {
    training.blocks->shard().ranks().collective_try([&] {
      const SubstituteTask task{Design::of(space, model.basis, model.fits.ranges, model.fits.state).lean(),
                                on_device(space, model.fits.coefficients), upload(space, "conversions", conversions),
                                writes_weights};
      training.blocks->substitute([task, space](LoadedBlock& block) { substitute(space, task, block); });
    });
  }
  TAMARACK_PINNED(Substitution);
  ~Substitution() { original_.blocks->substitute({}); }

  /// The same rows, with their new target or weights.
  [[nodiscard]] TrainingSet rows_for(const Formula& formula) const {
    TrainingSet training = original_;
    training.equations = NormalEquations();
    training.repeats = false;
    training.state.reset();
    training.blocks->shard().ranks().collective_try([&] {
      Workers workers(space_);
      const GroupStatistics found = find_group_statistics(workers, *training.blocks, formula,
                                                          [](const LoadedBlock& /*block*/, const auto& /*usable*/) {});
      training.statistics.totals = found.totals;
      training.statistics.target_ranges = found.target_ranges;
      training.statistics.mean_weights = found.mean_weights;
    });
    return training;
  }

 private:
  static void substitute(const ExecutionSpace& space, SubstituteTask task, LoadedBlock& block) {
    Workers workers(space);
    const Segments segments(space, list_of(block.groups), block, ample_spare(workers));
    task.design.source = block.rows.source();
    task.segments = segments.on_device();
    task.column = allocate<Array<double>>("substitutes", block.table.rows());
    fill(space, task.column, missing);
    workers.run("substitute", segments.size(), task);
    const ColumnView column{task.column.data()};
    block.rows.substitute(task.writes_weights ? task.design.source.target : column,
                          task.writes_weights ? column : ColumnView(), task.column);
  }

  ExecutionSpace space_;
  const TrainingSet& original_;
};

/// Squared residuals are in units of the target's own scale, and allow for the freedom that the fit took.
std::vector<Conversion> to_squares(const HostFits& mean, const GroupStatistics& statistics) {
  std::vector<Conversion> conversions(mean.status.size());
  for (std::size_t group = 0; group < conversions.size(); ++group) {
    const GroupTotals& totals = statistics.totals(group);
    const auto rows = static_cast<double>(totals.rows);
    const double freedom = std::isnan(mean.edf(group)) ? rows : std::max(1.0, rows - mean.edf(group));
    const double sigma = std::fmax(mean.sigma(group) / totals.scale, 1e-7 * std::sqrt(statistics.mean_weights[group]));
    conversions[group] = {std::sqrt(rows / freedom) / totals.scale, 1e-6 * sigma * sigma};
  }
  return conversions;
}

void store_scale(Model& model, const Model& scale, const std::vector<Conversion>& weighing,
                 const GroupStatistics& statistics) {
  HostFits& fits = model.fits;
  fits.scale_state = scale.fits.state;
  for (Index group = 0; group < model.held.size(); ++group) {
    if (fits.status(group) == Status::ok && scale.fits.status(group) != Status::ok) {
      fits.status(group) = has_failed(scale.fits.status(group)) ? scale.fits.status(group) : Status::unsettled;
      std::ranges::fill(values_of(fits.coefficients, {group, group + 1}), missing);
    }
    if (fits.status(group) != Status::ok) continue;
    fits.mean_weight(group) = statistics.mean_weights[group];
    for (Index i = 0; i < scale.basis.size(); ++i)
      fits.scale_coefficients(group, i) = scale.fits.coefficients(group, i) / 2;
    fits.scale_coefficients(group, 0) += std::log(fits.sigma(group)) - std::log(weighing[group].factor) / 2;
  }
}

}  // namespace

void fit_with_scale(const ExecutionSpace& space, TrainingSet& training, Model& model, FitMonitor& monitor) {
  constexpr int sweeps = 2;
  KeepsNothing interim(monitor);
  Model scale = model;
  scale.basis = *model.basis.scale();
  scale.options.covariance = false;
  scale.options.criterion = Criterion::reml;
  fit_groups(space, training, model, interim);
  std::vector<Conversion> weighing(model.held.size());
  for (int sweep = 1; sweep <= sweeps; ++sweep) {
    {
      const Substitution squares(space, training, model, to_squares(model.fits, training.statistics), false);
      TrainingSet rows = squares.rows_for(scale.basis.formula());
      fit_groups(space, rows, scale, interim);
      // Weights near the prior ones leave a stated ap its meaning.
      for (Index group = 0; group < model.held.size(); ++group)
        weighing[group].factor =
            scale.fits.status(group) == Status::ok ? rows.statistics.totals(group).centre : missing;
    }
    const Substitution weights(space, training, scale, weighing, true);
    TrainingSet rows = weights.rows_for(model.basis.formula());
    fit_groups(space, rows, model, sweep == sweeps ? monitor : interim);
  }
  store_scale(model, scale, weighing, training.statistics);
}

}  // namespace tamarack::internal
