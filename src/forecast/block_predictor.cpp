#include "forecast/block_predictor.hpp"

#include "core/text.hpp"
#include "design/design.hpp"
#include "design/tile_products.hpp"
#include "design/tile_variances.hpp"

namespace tamarack::internal {
namespace {

struct FaultCounts {
  double unseen_level = 0;
  double missing_input = 0;
  double first_infinite_row = infinity;
};

/// By group. All are empty if no intervals are wanted.
struct Uncertainty {
  Matrix<double> covariance;
  Array<double> sigma;
  Array<double> mean_weight;
  Array<double> reach;
};

struct PredictTask {
  Design design;
  Array<Segment> segments;
  Matrix<double> coefficients;
  Matrix<double> term_means;
  Matrix<double> outputs;  ///< the columns of Predictions
  Array<FaultCounts> counts;
  bool with_terms;
  Uncertainty uncertainty;

  [[nodiscard]] KOKKOS_FUNCTION bool with_intervals() const { return uncertainty.reach.size() > 0; }

  struct Scratch {
    Tile tile;
    double* total;
    double* part;
    double* spare;
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    const Index stride = design.layout.stride();
    return {Tile(design.layout, arena), arena.take<double>(stride), arena.take<double>(stride),
            arena.take<double>(with_intervals() ? design.layout.dense_slots * stride : 0)};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Segment segment = segments(item);
    FaultCounts found;
    design.for_tiles(segment, [&](Index first, int count) {
      design.load(worker, scratch.tile, segment.group, first, count);
      predict_tile(worker, scratch, segment.group, first, count);
      if (with_intervals()) bound_tile(worker, scratch, segment.group, first, count);
      const double* faults = scratch.tile.faults;
      if (worker.max(count, [=](int row) { return faults[row]; }) == Fault::none) return;
      found.unseen_level += worker.sum(count, [=](int row) { return faults[row] == Fault::unseen_level ? 1.0 : 0.0; });
      found.missing_input +=
          worker.sum(count, [=](int row) { return faults[row] == Fault::missing_input ? 1.0 : 0.0; });
      found.first_infinite_row = lesser(found.first_infinite_row, -worker.max(count, [&](int row) {
        return faults[row] == Fault::infinite_input ? -static_cast<double>(design.source.row(first + row)) : -infinity;
      }));
    });
    worker.once([&] { counts(item) = found; });
  }

  KOKKOS_FUNCTION void predict_tile(const Worker& worker, const Scratch& scratch, Index group, Index first,
                                    int count) const {
    const int rows = round_up(count, lane_count);
    const double* own = row_of(coefficients, group);

    double* total = scratch.total;
    double* part = scratch.part;
    const auto write = [&](Index output, const double* values, double offset) {
      double* out = row_of(outputs, output);
      const double* faults = scratch.tile.faults;
      worker.lanes(count, [&](int row) {
        const double value = values[row] + offset;
        out[design.source.row(first + row)] = faults[row] == Fault::none ? value : missing;
      });
    };
    double intercept = 0;
    worker.lanes(rows, [=](int row) { total[row] = 0; });
    for (int t = 0; t < design.layout.term_count(); ++t) {
      worker.lanes(rows, [=](int row) { part[row] = 0; });
      add_term_values(worker, scratch.tile, design.layout.terms(t), rows, own, part);
      worker.lanes(rows, [=](int row) { total[row] += part[row]; });
      intercept += term_means(group, t);
      if (with_terms) write(2 + t, part, -term_means(group, t));
    }
    write(0, total, own[0]);
    if (!with_terms) return;
    worker.lanes(rows, [=](int row) { part[row] = intercept; });
    write(1, part, own[0]);
  }

  KOKKOS_FUNCTION void bound_tile(const Worker& worker, const Scratch& scratch, Index group, Index first,
                                  int count) const {
    const Tile& tile = scratch.tile;
    double* variances = scratch.part;
    double* weights = tile.root_weights;
    const bool weighted = design.source.weights.data != nullptr;
    if (weighted) design.source.load(worker, design.source.weights, first, count, weights);
    TileVariances{design.layout, tile, row_of(uncertainty.covariance, group), round_up(count, lane_count)}.find(
        worker, variances, scratch.spare);
    const Index errors = static_cast<Index>(outputs.extent(0)) - 3;
    worker.each(count, [&](int i) {
      const Index row = design.source.row(first + i);
      const double weight = weighted && !is_missing(weights[i]) ? weights[i] : uncertainty.mean_weight(group);
      if (weight < 0 || weight == infinity) tile.faults[i] = Fault::infinite_input;
      const double variance = tile.faults[i] == Fault::none ? greater(variances[i], 0.0) : missing;
      const double noise = Gaussian::variance(uncertainty.sigma(group), weight);
      const double reach = uncertainty.reach(group) * math::sqrt(variance + noise);
      outputs(errors, row) = math::sqrt(variance);
      outputs(errors + 1, row) = outputs(0, row) - reach;
      outputs(errors + 2, row) = outputs(0, row) + reach;
    });
  }
};

}  // namespace

std::vector<std::string> result_names(const Model& model, const ForecastOptions& options) {
  std::vector<std::string> names{"prediction"};
  if (options.with_terms) {
    names.emplace_back("intercept");
    for (const Term& term : model.basis.formula().terms) names.push_back("term:" + term.label);
  }
  if (options.interval) names.insert(names.end(), {"se", "lower", "upper"});
  return names;
}

struct BlockPredictor::OnDevice {
  Workers workers;
  PredictTask task;  ///< but for what depends on the block
};

BlockPredictor::BlockPredictor(const ExecutionSpace& space, const Model& model, const ForecastOptions& options)
    : space_(space), model_(model), results_(std::ssize(result_names(model, options))) {
  const auto& fits = model.fits;
  Uncertainty uncertainty;
  if (options.interval) {
    check_interval(model, *options.interval);
    uncertainty = {on_device(space, fits.covariance), on_device(space, fits.sigma), on_device(space, fits.mean_weight),
                   on_device(space, interval_reaches(model, *options.interval))};
  }

  const Design design = Design::of(space, model.basis, fits.ranges, fits.state);
  const PredictTask task{options.interval ? design : design.lean(),
                         {},
                         on_device(space, fits.coefficients),
                         on_device(space, fits.term_means),
                         {},
                         {},
                         options.with_terms,
                         uncertainty};
  device_ = std::make_shared<OnDevice>(OnDevice{Workers(space), task});
}

LoadedBlock BlockPredictor::load(InputBlock block) const {
  LoadedBlock loaded(space_, std::move(block), model_.basis.formula(), {});
  loaded.rows.index_levels(model_.basis.levels_and_periods());
  return loaded;
}

HostMatrix<double> BlockPredictor::predict(const LoadedBlock& loaded) {
  const auto outputs = allocate<Matrix<double>>("predictions", results_, loaded.table.rows());
  predict_into(loaded, outputs);
  return on_host(space_, outputs);
}

void BlockPredictor::predict_into(const LoadedBlock& loaded, const Matrix<double>& outputs) {
  const Index rows = loaded.table.rows();
  std::vector<Index> groups;
  for (Index group = loaded.groups.begin; group < loaded.groups.end; ++group) {
    const Index own = loaded.positions_of(group).size();
    if (model_.fits.status(group) != Status::ok) {
      unpredicted_.unfitted_group += own;
    } else if (own > 0) {
      groups.push_back(group);
    }
  }
  const Segments segments(space_, groups, loaded, ample_spare(device_->workers));
  PredictTask task = device_->task;
  task.design.source = loaded.rows.source();
  task.segments = segments.on_device();
  task.outputs = outputs;
  task.counts = allocate<Array<FaultCounts>>("fault_counts", segments.size());
  if (segments.rows() < rows) fill(space_, task.outputs, missing);
  device_->workers.run("predict", segments.size(), task);

  const auto counts = on_host(space_, task.counts);
  double first_infinite_row = infinity;
  for (Index i = 0; i < segments.size(); ++i) {
    unpredicted_.unseen_level += static_cast<Index>(counts(i).unseen_level);
    unpredicted_.missing_input += static_cast<Index>(counts(i).missing_input);
    first_infinite_row = lesser(first_infinite_row, counts(i).first_infinite_row);
  }
  if (first_infinite_row < infinity) loaded.rows.reject(static_cast<Index>(first_infinite_row));
}

std::vector<std::string> Unpredicted::describe() const {
  std::vector<std::string> lines;
  const auto add = [&](Index rows, const std::string& cause) {
    if (rows > 0) lines.push_back(counted(rows, "row") + " predicted as NaN: " + cause);
  };
  add(missing_input, "a missing input or group key");
  add(unseen_level, "a level never seen in training");
  add(unknown_group, "an unknown group");
  add(unfitted_group, "a group that is empty or failed");
  if (without_time > 0) lines.push_back(counted(without_time, "row") + " left out: a missing time");
  return lines;
}

Unpredicted Unpredicted::summed_over(const Communicator& ranks) const {
  const std::vector<Index> sums = ranks.sum({missing_input, unseen_level, unknown_group, unfitted_group, without_time});
  return {sums[0], sums[1], sums[2], sums[3], sums[4]};
}

}  // namespace tamarack::internal
