#include "model/predict.hpp"

#include "cluster/partition.hpp"
#include "design/tile_products.hpp"
#include "design/tile_variances.hpp"
#include "model/interval.hpp"
#include "model/new_rows.hpp"

namespace tamarack {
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
      const double variance = tile.faults[i] == Fault::none ? (variances[i] < 0 ? 0 : variances[i]) : missing;
      const double noise = uncertainty.sigma(group) * uncertainty.sigma(group) / math::fabs(weight);
      const double reach = uncertainty.reach(group) * math::sqrt(variance + noise);
      outputs(errors, row) = math::sqrt(variance);
      outputs(errors + 1, row) = outputs(0, row) - reach;
      outputs(errors + 2, row) = outputs(0, row) + reach;
    });
  }
};

/// The groups of a share that can be predicted.
std::vector<Index> fitted_groups(const Model& model, const Grouping& grouping, Span share) {
  std::vector<Index> groups;
  for (Index group = share.begin; group < share.end; ++group) {
    if (model.fits.status(group) == Status::ok && grouping.groups[group].size() > 0) groups.push_back(group);
  }
  return groups;
}

HostMatrix<double> predict_groups(const ExecutionSpace& space, const Model& model, const NewRows& input,
                                  const PredictOptions& options, const std::vector<Index>& groups,
                                  const Matrix<double>& outputs, Unpredicted& unpredicted) {
  Workers workers(space);
  const Segments segments(space, groups, input.grouping.groups, ample_spare(workers));
  Uncertainty uncertainty;
  if (options.interval) {
    uncertainty = {on_device(space, model.fits.covariance), on_device(space, model.fits.sigma),
                   on_device(space, model.fits.mean_weight),
                   on_device(space, interval_reaches(model, *options.interval))};
  }
  const PredictTask task{options.interval ? input.design : input.design.lean(),
                         segments.on_device(),
                         on_device(space, model.fits.coefficients),
                         on_device(space, model.fits.term_means),
                         outputs,
                         allocate<Array<FaultCounts>>("fault_counts", segments.size()),
                         options.with_terms,
                         uncertainty};
  Index covered = 0;
  for (const Index group : groups) covered += input.grouping.groups[group].size();
  if (covered < static_cast<Index>(outputs.extent(1))) Kokkos::deep_copy(space, outputs, missing);
  workers.run("predict", segments.size(), task);

  const auto counts = on_host(space, task.counts);
  double first_infinite_row = infinity;
  for (Index i = 0; i < segments.size(); ++i) {
    unpredicted.unseen_level += static_cast<Index>(counts(i).unseen_level);
    unpredicted.missing_input += static_cast<Index>(counts(i).missing_input);
    first_infinite_row = lesser(first_infinite_row, counts(i).first_infinite_row);
  }
  if (first_infinite_row < static_cast<double>(outputs.extent(1))) {
    input.rows.reject(static_cast<Index>(first_infinite_row));
  }
  return on_host(space, outputs);
}

/// Brings every rank's rows to the root. Shares are runs of groups in rank order, so they arrive in group order.
void gather_outputs(const Grouping& grouping, const std::vector<Index>& own, const std::vector<Index>& all,
                    const HostMatrix<double>& outputs, const Communicator& ranks) {
  const auto for_rows = [&](const std::vector<Index>& groups, const auto& body) {
    for (const Index group : groups) {
      for (Index at = grouping.groups[group].begin; at < grouping.groups[group].end; ++at) body(grouping.row(at));
    }
  };
  std::vector<double> sent;
  std::vector<double> received;
  for (Index output = 0; output < static_cast<Index>(outputs.extent(0)); ++output) {
    ranks.together([&] {
      sent.clear();
      for_rows(own, [&](Index row) { sent.push_back(outputs(output, row)); });
      received.resize(ranks.is_root() ? outputs.extent(1) : 0);
    });
    ranks.gather(sent.data(), std::ssize(sent) * sizeof(double), received.data());
    const double* next = received.data();
    if (ranks.is_root()) for_rows(all, [&](Index row) { outputs(output, row) = *next++; });
  }
}

}  // namespace

std::vector<ColumnRequest> columns_to_predict(const Model& model, const PredictOptions& options) {
  using Use = ColumnRequest::Use;
  std::vector<ColumnRequest> requests = input_columns(model.basis.formula(), model.options);
  if (!model.options.time.empty())
    requests.push_back({model.options.time, Use::labels, !model.basis.formula().reads_history()});
  if (options.interval && !model.options.weights.empty())
    requests.push_back({model.options.weights, Use::numbers, true});
  return requests;
}

Predictions predict(const ExecutionSpace& space, const Model& model, const Table& table, const PredictOptions& options,
                    const Communicator& ranks) {
  std::vector<std::string> names{"prediction"};
  if (options.with_terms) {
    names.emplace_back("intercept");
    for (const Term& term : model.basis.formula().terms) names.push_back("term:" + term.label);
  }
  if (options.interval) {
    check_interval(model, *options.interval);
    names.insert(names.end(), {"se", "lower", "upper"});
  }
  std::unique_ptr<NewRows> input;
  std::vector<Index> own;
  Unpredicted found;
  const auto outputs = std::make_shared<HostMatrix<double>>();
  ranks.together([&] {
    input = std::make_unique<NewRows>(space, model, table, options.selected);
    if (const std::string& weights = model.options.weights;
        options.interval && !weights.empty() && table.has(weights)) {
      input->rows.add_weights(table, weights);
      input->design.source = input->rows.source();
    }
    own = fitted_groups(model, input->grouping, share_of(input->grouping.groups, ranks.rank(), ranks.size()));
    *outputs = predict_groups(space, model, *input, options, own,
                              allocate<Matrix<double>>("predictions", names.size(), table.rows()), found);
  });
  const Grouping& grouping = input->grouping;
  if (ranks.size() > 1)
    gather_outputs(grouping, own, fitted_groups(model, grouping, {0, model.groups()}), *outputs, ranks);

  Predictions predictions{
      Table(table.rows()),
      {ranks.sum(found.missing_input) + grouping.without_key, ranks.sum(found.unseen_level), grouping.unknown, 0}};
  for (Index group = 0; group < model.groups(); ++group) {
    if (model.fits.status(group) != Status::ok) predictions.unpredicted.unfitted_group += grouping.groups[group].size();
  }
  for (Index i = 0; i < std::ssize(names); ++i) {
    predictions.columns.add(names[i], Column(row_of(*outputs, i), table.rows(), outputs));
  }
  return predictions;
}

}  // namespace tamarack
