#include "forecast/forecaster.hpp"

#include "forecast/totals.hpp"
#include "passes/missing_codes.hpp"

namespace tamarack::internal {
namespace {

bool reads_weights(const Model& model, const ForecastOptions& options) {
  return options.has_bounds() || model.options.adapt || !options.reconcile.empty();
}

std::shared_ptr<Blocks> blocks_for(const ExecutionSpace& space, const Model& model, const Shard& shard,
                                   const ForecastOptions& options) {
  const bool weighted = reads_weights(model, options) && shard.source().has(model.options.weights);
  auto blocks =
      std::make_shared<Blocks>(space, shard, model.basis.formula(),
                               Reading{"", weighted ? model.options.weights : "", options.selector, past_of(model)});
  blocks->index_levels(model.basis.levels_and_periods());
  return blocks;
}

/// A row that repeats another is in no group, and gets the other's results.
void copy_to_repeats(const InputBlock& block, const HostMatrix<double>& outputs) {
  for (const Timeline::Repeat& repeat : block.repeats()) {
    for (std::size_t i = 0; i < outputs.extent(0); ++i) outputs(i, repeat.row) = outputs(i, repeat.first);
  }
}

}  // namespace

ShardRequest shard_to_predict(const Model& model, const ForecastOptions& options, bool judges, const std::string& from,
                              const std::string& until) {
  using Use = ColumnRequest::Use;
  constexpr double rows_like_a_group = 20;
  const Formula& formula = model.basis.formula();
  const std::string& time = model.options.time;
  check_span(time, from, until);
  const ResultColumns columns(model, options);
  // Adaptation has a second set of bounds, and a recursion a second set of inputs.
  const double row_bytes = (formula.adapts ? 16 : 8) * static_cast<double>(columns.count) +
                           (formula.reads_own_target() ? 2 : 1) * derived_row_bytes(formula);
  ShardRequest request{.data = {input_columns(formula, time, true), time, {}, row_bytes},
                       .solve_cost = rows_like_a_group,
                       .cuts = formula.needs_order() ? Cuts::by_time : Cuts::anywhere,
                       .keys = &model.keys,
                       .trained_units = model.units,
                       .trained_offsets = model.offsets,
                       .time_rules = time_rules(formula, model.options),
                       .joins_series = reads_across_groups(formula, model.options)};
  std::vector<ColumnRequest>& held = request.data.columns;
  request.data.listed = MissingValues(model.options);
  for (std::size_t input = 0; input < formula.inputs.size(); ++input) {
    const bool is_level = model.basis.levels_and_periods()[input].levels.has_blank();
    held[input].blanks = is_level ? ColumnRequest::Blanks::level : ColumnRequest::Blanks::absent;
  }
  // Even unread, the target shapes a grid, and is no input's name in another letter case.
  held.push_back(judges ? ColumnRequest{formula.target}
                        : ColumnRequest{formula.target, formula.adapts ? Use::numbers : Use::presence, true});
  if (!from.empty() || !until.empty() || (!options.reconcile.empty() && !time.empty()))
    held.push_back({time, Use::times});
  if (!time.empty()) (judges ? held : request.also_read).push_back({time, Use::labels, true});
  if (reads_weights(model, options) && !model.options.weights.empty())
    held.push_back({model.options.weights, Use::numbers, true});
  return request;
}

Unpredicted total_unpredicted(const Unpredicted& own, const Shard& shard, const RowSelector& selector) {
  Unpredicted total = own.summed_over(shard.ranks());
  const Shard::Strays strays = shard.strays(selector);
  total.add(Unpredicted::missing_input, strays.without_key, shard.keys().columns);
  total.add(Unpredicted::unknown_group, strays.unknown_group, shard.keys().columns);
  total.add(Unpredicted::without_time, strays.without_time, {shard.time_encoding().time});
  return total;
}

Forecaster::Forecaster(const ExecutionSpace& space, const Model& model, const Shard& shard,
                       const ForecastOptions& options)
    : Forecaster(space, model, blocks_for(space, model, shard, options), options) {}

Forecaster::Forecaster(const ExecutionSpace& space, const Model& model, Blocks& blocks, const ForecastOptions& options)
    : Forecaster(space, model, std::shared_ptr<Blocks>(&blocks, [](Blocks* /*borrowed*/) {}), options) {}

Forecaster::Forecaster(const ExecutionSpace& space, const Model& model, std::shared_ptr<Blocks> blocks,
                       const ForecastOptions& options)
    : space_(space),
      model_(model),
      options_(options),
      blocks_(std::move(blocks)),
      is_plain_(!options.has_bounds() && options.reconcile.empty() && !OrderedStages::are_needed(model)),
      predictor_(space, model, options, !is_plain_) {
  if (OrderedStages::are_needed(model)) stages_.emplace(space, model, *blocks_, options, columns().levels);
}

void Forecaster::look_ahead() {
  const std::string& target = model_.basis.formula().target;
  if (model_.options.adapt && shard().source().has(target))
    reject_missing_codes(shard(), target, values_of(model_.fits.target_ranges, {0, model_.held.size()}));
  if (!options_.reconcile.empty()) agree_on_totals();
}

void Forecaster::agree_on_totals() {
  const Communicator& ranks = shard().ranks();
  const std::string& time = model_.options.time;
  const Hierarchy hierarchy = ranks.collective_make([&] { return Hierarchy(model_.keys, time, options_.reconcile); });
  std::vector<TimedForecast> forecasts;
  std::vector<std::vector<double>> agreed;
  std::vector<double*> places;
  ranks.collective_try([&] {
    for_blocks([&](Index /*number*/, const Block& block, const HostMatrix<double>& results) {
      constexpr double row_bytes = 200;
      require_memory("holding all forecasts for --reconcile",
                     row_bytes * static_cast<double>(std::ssize(forecasts) + block.table.rows()),
                     shard().source().budget.memory);
      const Column times =
          time.empty() ? Column(std::vector<float>(block.table.rows())) : times_in(shard(), block.table).instants;
      std::vector<double>& own = agreed.emplace_back(block.table.rows(), missing);
      block.grouping.for_rows([&](Index group, Index row) {
        if (!std::isfinite(results(0, row) + times.value(row))) return;
        forecasts.push_back({times.value(row), shard().groups().begin + block.groups.begin + group, results(0, row),
                             results(columns().variance, row)});
        places.push_back(&own[row]);
      });
    });
  });
  unpredicted_ = {};
  unpredicted_.add(Unpredicted::unreconciled, reconcile(hierarchy, model_.keys, ranks, forecasts));
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = forecasts[i].value;
  agreed_ = std::move(agreed);
}

void Forecaster::count_adapted(const LoadedBlock& block, const AdaptedRows& adapted, const HostMatrix<double>& results,
                               Unpredicted& counts) const {
  const bool is_linear = model_.basis.formula().family.is_linear();
  Index unadapted = 0;
  Index below_zero = 0;
  block.grouping.for_rows([&](Index group, Index row) {
    const double* range = row_of(model_.fits.target_ranges, block.groups.begin + group);
    unadapted += adapted.passed[row] && !std::isnan(results(0, row)) ? 1 : 0;
    below_zero += is_linear && range[0] >= 0 && results(0, row) < -1e-4 * range[1] ? 1 : 0;
  });
  counts.forget(Unpredicted::below_zero);
  counts.add(Unpredicted::below_zero, below_zero);
  counts.add(Unpredicted::unadapted, unadapted);
}

HostMatrix<double> Forecaster::predict(Index block) {
  OrderedStages::Result staged = stages_ ? stages_->run(block) : OrderedStages::Result();
  const LoadedBlock& loaded = staged.filled ? *staged.filled : load(block);
  const auto outputs = allocate<Matrix<double>>("predictions", columns().count, loaded.table.rows());
  Unpredicted counts = predictor_.predict_into(loaded, outputs);
  const HostMatrix<double> results = on_host(space_, outputs);
  if (!agreed_.empty()) staged.changes.agreed = agreed_[block];
  const bool is_final =
      columns().count == 1 && model_.basis.formula().family.is_linear() && !model_.options.adapt && !staged.filled;
  if (!is_plain_ && !is_final) finish_rows(model_, columns(), loaded, staged.changes, results);
  if (model_.options.adapt) count_adapted(loaded, staged.changes.adapted, results, counts);
  unpredicted_.add(counts);
  return results;
}

Table Forecaster::predict_table(Index block) {
  const HostMatrix<double> outputs = predict(block);
  copy_to_repeats(load(block), outputs);
  Table results = table_of(outputs, columns().names);
  results.set_origin(load(block).table.origin());
  return results;
}

void Forecaster::predict_into(Index block, const Matrix<double>& outputs) {
  if (is_plain_ && load(block).repeats().empty())
    return unpredicted_.add(predictor_.predict_into(load(block), outputs));
  const HostMatrix<double> results = predict(block);
  copy_to_repeats(load(block), results);
  copy_to_device(space_, results.data(), static_cast<Index>(outputs.size()), outputs.data());
}

void Forecaster::for_blocks(const std::function<void(Index, const Block&, const HostMatrix<double>&)>& visit) {
  for (Index number = 0; number < shard().blocks(); ++number) {
    const HostMatrix<double> results = predict(number);
    visit(number, load(number), results);
  }
}

}  // namespace tamarack::internal
