#include "forecast/forecaster.hpp"

#include "forecast/block_predictor.hpp"

namespace tamarack::internal {
namespace {

std::shared_ptr<Blocks> blocks_for(const ExecutionSpace& space, const Model& model, const Shard& shard,
                                   const ForecastOptions& options) {
  const bool weighted = options.needs_covariance() && shard.source().has(model.options.weights);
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
  check_bounds(model, options);
  const double row_bytes = 8.0 * static_cast<double>(result_names(model, options).size()) + derived_row_bytes(formula);
  ShardRequest request{.data = {input_columns(formula, time, true), time, {}, row_bytes},
                       .solve_cost = rows_like_a_group,
                       .cuts = formula.reads_history() ? Cuts::by_time : Cuts::anywhere,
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
  held.push_back(judges ? ColumnRequest{formula.target} : ColumnRequest{formula.target, Use::presence, true});
  if (!from.empty() || !until.empty()) held.push_back({time, Use::times});
  if (!time.empty()) (judges ? held : request.also_read).push_back({time, Use::labels, true});
  if (options.needs_covariance() && !model.options.weights.empty())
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
    : names_(result_names(model, options)),
      selector_(options.selector),
      blocks_(std::move(blocks)),
      recursion_(options.hides_targets && reads_own_target(model.basis.formula())
                     ? std::make_unique<Recursion>(space, model, *blocks_, options.horizon)
                     : nullptr),
      predictor_(space, model, options) {}

Table Forecaster::predict_table(Index block) {
  const auto outputs = std::make_shared<HostMatrix<double>>(predict(block));
  const auto rows = static_cast<Index>(outputs->extent(1));
  copy_to_repeats(load(block), *outputs);
  Table results(rows);
  for (Index i = 0; i < std::ssize(names_); ++i) results.add(names_[i], Column(row_of(*outputs, i), rows, outputs));
  results.set_origin(load(block).table.origin());
  return results;
}

void Forecaster::predict_into(Index block, const Matrix<double>& outputs) {
  predictor_.predict_into(load(block), outputs);
  if (load(block).repeats().empty()) return;
  Kokkos::fence();
  const HostMatrix<double> results = on_host(ExecutionSpace(), outputs);
  copy_to_repeats(load(block), results);
  Kokkos::deep_copy(outputs, results);
}

void Forecaster::for_blocks(const std::function<void(Index, const Block&, const double*)>& visit) {
  for (Index number = 0; number < shard().blocks(); ++number) {
    const HostMatrix<double> values = predict(number);
    visit(number, load(number), values.data());
  }
}

}  // namespace tamarack::internal
