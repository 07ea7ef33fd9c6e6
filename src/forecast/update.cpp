#include "forecast/update.hpp"

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "forecast/forecaster.hpp"
#include "forecast/learning.hpp"
#include "passes/missing_codes.hpp"

namespace tamarack::internal {
namespace {

/// The time of each held series' last trained row, at its first group.
std::vector<double> trained_ends(const Model& model, const Shard& shard) {
  std::vector<double> ends(model.held.size(), -infinity);
  const Table& tail = model.history;
  if (tail.rows() == 0) return ends;
  const Column& groups = tail["group"];
  const Column& times = tail["time"];
  const Column& trained = tail["trained"];
  for (Index row = 0; row < tail.rows(); ++row) {
    double& end = ends[shard.series().series_of(static_cast<Index>(groups.value(row))) - model.held.begin];
    if (trained.value(row) != 0) end = std::max(end, times.value(row));
  }
  return ends;
}

/// What an update takes in stays, so it gets the checks of training.
void check_columns(const Model& model, const Shard& shard) {
  const Formula& formula = model.basis.formula();
  reject_missing_codes(shard, formula.target, values_of(model.fits.target_ranges, {0, model.held.size()}));
  std::vector<std::string> names{formula.target, shard.time_encoding().time};
  for (std::size_t place = 0; place < formula.inputs.size(); ++place) {
    const Input& input = formula.inputs[place];
    const std::string& column = input.variable.column;
    const std::optional<Step> change = input.variable.first_change();
    const bool is_number = change ? !change->is_calendar_part() : !input.has_levels();
    if (!is_number || shard.time_encoding().own.contains(column) || std::ranges::count(names, column) > 0) continue;
    names.push_back(column);
    std::vector<double> known;
    for (Index group = 0; (!change || change->kind == Step::Kind::ewm) && group < model.held.size(); ++group)
      known.insert(known.end(), {model.fits.ranges(group, 2 * place), model.fits.ranges(group, 2 * place + 1)});
    reject_missing_codes(shard, column, known);
  }
}

/// Checks and counts a block's rows, and tells what each is to the tail. `ends` are the `trained_ends`.
std::vector<History::Part> sort_rows(const Formula& formula, const Shard& shard, const LoadedBlock& block,
                                     const std::vector<double>& ends, UpdateCounts& counts) {
  const Column targets = targets_in(block.table, formula.target);
  const Column times = times_in(shard, block.table).instants;
  // One more, since none at all would mean that every row is trained.
  std::vector<History::Part> parts(block.table.rows() + 1, History::Part::none);
  block.grouping.for_rows([&](Index group, Index row) {
    if (std::isinf(targets.value(row))) reject_value(formula.target, targets, row);
    for (Index input = 0; input < std::ssize(formula.inputs); ++input) {
      if (std::isinf(block.inputs[input].value(row)))
        reject_value(formula.inputs[input].name(), block.inputs[input], row);
    }
    const bool has_target = !std::isnan(targets.value(row));
    parts[row] = has_target ? History::Part::trained : History::Part::selected;
    if (block.history && block.history->corrects_tail(formula, row)) ++counts.corrected;
    if (std::isnan(times.value(row))) {
      ++counts.strays.without_time;
    } else if (has_target) {
      ++(times.value(row) > ends[series_in(shard, block, group)] ? counts.added : counts.known);
    }
  });
  return parts;
}

}  // namespace

ShardRequest shard_to_update(const Model& model, const std::string& from, const std::string& until) {
  if (!model.basis.formula().needs_order()) {
    throw UsageError(
        "this model reads no earlier rows and was fitted without --adapt, so an update has nothing to change; fit it "
        "again to learn from new rows");
  }
  ShardRequest request = shard_to_predict(model, {}, true, from, until);
  // A column that is absent would leave a hole in the history.
  for (ColumnRequest& column : request.data.columns) column.optional = column.name == model.options.weights;
  return request;
}

std::vector<std::string> UpdateCounts::describe() const {
  std::vector<std::string> lines{counted(added, "row") + " added"};
  const auto add = [&](Index rows, const std::string& fate) {
    if (rows > 0) lines.push_back(counted(rows, "row") + fate);
  };
  add(known, " not learnt from: no later than those that the model has, or lacking an input");
  add(corrected, " corrected, in the history alone");
  add(strays.without_key, " left out: a missing group key");
  add(strays.unknown_group, " left out: an unknown group");
  add(strays.without_time, " left out: a missing time");
  return lines;
}

UpdateCounts update(const ExecutionSpace& space, Model& model, const Shard& shard, const RowSelector& selector) {
  const Communicator& ranks = shard.ranks();
  const Formula& formula = model.basis.formula();
  check_columns(model, shard);
  Past past = past_of(model);
  past.completed_groups = model.groups();
  const std::string weights = formula.adapts && shard.source().has(model.options.weights) ? model.options.weights : "";
  Blocks blocks = ranks.collective_make([&] { return Blocks(space, shard, formula, {"", weights, selector, past}); });
  UpdateCounts counts;

  TailCollector tails(shard.series(), shard.source().budget.memory);
  ranks.collective_try([&] {
    blocks.index_levels(model.basis.levels_and_periods());
    const std::vector<double> ends = trained_ends(model, shard);
    for (Index number = 0; number < shard.blocks(); ++number) {
      const LoadedBlock& block = blocks.load(number);
      const std::vector<History::Part> parts = sort_rows(formula, shard, block, ends, counts);
      if (block.history) tails.add(block.history->tail(formula, parts));
    }
  });
  ranks.collective_try([&] {
    if (formula.adapts) {
      const Index learnt = learn_rows(space, model, blocks);
      counts.known += std::exchange(counts.added, learnt) - learnt;
    }
    if (!formula.reads_history()) return;
    const Table fresh = tails.finish(shard.team());
    TailCollector both(shard.series(), infinity);
    both.add(model.history);
    both.add(fresh);
    model.history = both.finish({});
  });
  model.is_replica = !shard.team().is_root();
  const std::vector<Index> sums = ranks.sum({counts.added, counts.known, counts.corrected, counts.strays.without_time});
  Shard::Strays strays = shard.strays(selector);
  strays.without_time += sums[3];
  return {sums[0], sums[1], sums[2], strays};
}

}  // namespace tamarack::internal
