#include "forecast/stages.hpp"

#include "adapt/tracker.hpp"
#include "forecast/group_response.hpp"

namespace tamarack::internal {
namespace {

std::vector<SeriesEnd> latest_ends(const std::vector<SeriesEnd>& own, const Communicator& team) {
  const auto ends_in = [](Bytes bytes) { return Unpacker(std::move(bytes)).get<std::vector<SeriesEnd>>(); };
  return ends_in(team.merge_all(pack(own), [&](Bytes earlier, Bytes later) {
    std::vector<SeriesEnd> both = ends_in(std::move(earlier));
    const std::vector<SeriesEnd> others = ends_in(std::move(later));
    for (std::size_t i = 0; i < both.size(); ++i)
      both[i] = {std::max(both[i].time, others[i].time), std::max(both[i].wall, others[i].wall)};
    return pack(both);
  }));
}

}  // namespace

OrderedStages::OrderedStages(const ExecutionSpace& space, const Model& model, Blocks& blocks,
                             const ForecastOptions& options, std::vector<double> levels)
    : space_(space),
      model_(model),
      blocks_(blocks),
      options_(options),
      ends_(blocks.shard().groups().size()),
      handovers_(blocks.shard(), {}) {
  const Shard& shard = blocks.shard();
  shard.team().collective_try([&] {
    if (model.options.adapt) adapter_.emplace(space, model, options.copies, std::move(levels));
    // A series that is cut has its end in another block.
    for (Index number = 0; number < shard.blocks(); ++number) {
      if (shard.team().size() > 1 || (number > 0 && shard.is_continued(number - 1))) note_ends(blocks.load(number));
    }
  });
  if (shard.team().size() > 1) ends_ = latest_ends(ends_, shard.team());
  handovers_.relay(
      [&](Index number, const Past& past) { return run(number, Handover::of(past.handed), true).next.as_table(); });
}

void OrderedStages::note_ends(const LoadedBlock& block) {
  const Times times = times_in(blocks_.shard(), block.table);
  for (Index group = 0; group < block.groups.size(); ++group) {
    SeriesEnd& end = ends_[series_in(blocks_.shard(), block, group)];
    for (Index position = block.grouping.groups[group].begin; position < block.grouping.groups[group].end; ++position) {
      const Index row = block.grouping.row(position);
      end = {std::max(end.time, times.instants.value(row)), std::max(end.wall, times.wall.value(row))};
    }
  }
}

RowSelection OrderedStages::teaching_rows(const LoadedBlock& block, const Times& times,
                                          const RowSelection& hidden) const {
  RowSelection teaches(block.table.rows());
  block.all_rows.for_rows([&](Index group, Index row) {
    teaches[row] = (hidden.empty() || !hidden[row]) &&
                   times.instants.value(row) < ends_[series_in(blocks_.shard(), block, group)].time;
  });
  return teaches;
}

OrderedStages::Result OrderedStages::run(Index number, const Handover& before, bool hands_on) {
  const Shard& shard = blocks_.shard();
  const LoadedBlock& block = blocks_.load(number);
  const Index bundle_size = hands_on ? shard.last_bundle(number).size() : 0;
  const RowSelection hidden = options_.hidden ? options_.hidden(block.table) : RowSelection();
  note_ends(block);
  OpenRows open(model_, block, ends_, hidden, before.trail);
  Result result;
  if (adapter_) {
    const Times times = times_in(shard, block.table);
    AdaptiveStates states = before.states_for(model_, block.groups);
    result.changes.adapted = adapter_->run(
        block, times, {teaching_rows(block, times, hidden), selection_of(block), open.slots, open.size()}, states);
    if (hands_on) result.next.keep_states(states, bundle_size);
  }
  // A bundle that fills the block has had its innovations, whether or not it has more here.
  if (bundle_size == block.groups.size()) result.next.trail.innovations = before.trail.innovations;
  if (open.size() > 0) follow(block, open, before.trail, bundle_size, result);
  return result;
}

void OrderedStages::follow(const LoadedBlock& block, OpenRows& open, const Trail& before, Index bundle_size,
                           Result& result) {
  const Formula& formula = model_.basis.formula();
  const Index rows = block.table.rows();
  RowChanges& changes = result.changes;
  const Recursed recursed = recurse(space_, model_, options_, block, changes.adapted.blends, open);
  const bool is_weighted = block.rows.source().weights.data != nullptr;
  result.filled = std::make_unique<LoadedBlock>(space_, open.filled(formula, block), formula,
                                                Reading{"", is_weighted ? model_.options.weights : "", {}});
  result.filled->rows.index_levels(model_.basis.levels_and_periods());
  changes.held.assign(rows, missing);
  for (Index slot = 0; slot < open.size(); ++slot) {
    const Index row = open.list[slot].row;
    if (row >= rows) continue;
    changes.held[row] = recursed.values(slot, Index{Recursed::held});
    if (adapter_)
      changes.adapted.values(Index{AdaptedRows::shift}, row) = recursed.values(slot, Index{Recursed::shift});
  }

  const Index first_group = blocks_.shard().groups().begin;
  const std::vector<Index> handed =
      bundle_size > 0 ? open.slots_to_hand(formula, block, bundle_size) : std::vector<Index>();
  Trail& after = result.next.trail;
  after.innovations.resize(bundle_size);
  for (const Index slot : handed) {
    const OpenRows::Row& own = open.list[slot];
    Trail::Row& kept = after.rows.emplace_back(
        Trail::Row{blocks_.shard().series().series_of(first_group + own.group), open.times(own.row), {}, {}, {}});
    for (std::size_t node = 0; node < open.nodes.size(); ++node) {
      kept.pending.push_back(open.pending(node, own.row));
      kept.values.push_back(open.values(node, own.row));
    }
  }
  if (!options_.has_bounds()) return;
  std::vector<RowDoubt> doubts = find_doubts(open, result);
  spread_errors(open, recursed, first_group + block.groups.begin, before, handed, after, doubts);
  changes.se.assign(rows, missing);
  for (Index slot = 0; slot < open.size(); ++slot) {
    if (open.list[slot].row < rows) changes.se[open.list[slot].row] = doubts[slot].se;
  }
}

std::vector<RowDoubt> OrderedStages::find_doubts(const OpenRows& open, const Result& result) {
  const LoadedBlock& block = *result.filled;
  const Index rows = block.table.rows();
  std::vector<Index> owners(rows, -1);
  for (const OpenRows::Row& own : open.list) {
    if (own.row < rows) owners[own.row] = own.group;
  }
  // Any interval brings `se` with it.
  BlockPredictor predictor(space_, model_, {.interval = 0.5, .copies = options_.copies}, true);
  const HostMatrix<double> results = on_host(space_, predictor.predict(block, grouping_of(owners, block.groups)));
  const NewRows new_rows(model_, predictor.columns(), block, results, result.changes.adapted);
  std::vector<RowDoubt> doubts(open.size());
  for_host_items("doubts", open.size(), [&](Index slot) {
    const OpenRows::Row& own = open.list[slot];
    if (own.row >= rows || !own.is_fitted) return;
    const NewRow row = new_rows.of(own.group, own.row);
    if (std::isnan(row.linear)) return;
    doubts[slot] = {row.noise, row.se, response_of(model_, own.group).slope(row.linear),
                    greater(0.0, model_.fits.rho(own.group))};
    if (!adapter_) return;
    // A fresh state's errors are independent. What an old one misses is what the errors of the last horizon would have
    // taught it.
    const double* state = model_.adaptive.tracker(own.group).state;
    const double over_horizon = row.se > 0 ? row.se / std::hypot(row.se, row.noise) : 0;
    doubts[slot] = {row.noise, 0, doubts[slot].slope,
                    std::pow(over_horizon, state[Tracker::usual_step] / state[Tracker::horizon_length]), row.se};
  });
  return doubts;
}

}  // namespace tamarack::internal
