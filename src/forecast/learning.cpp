#include "forecast/learning.hpp"

#include "adapt/tracker.hpp"
#include "forecast/adapter.hpp"
#include "forecast/handover.hpp"
#include "series/usual_steps.hpp"

namespace tamarack::internal {
namespace {

/// The columns of a group's sums over training. Each term's contribution and its square follow.
enum TrainingSum : std::uint8_t {
  row_count,
  expected_weights,
  observed_weights,
  pearson_squares,
  linear_squares,
  training_sums
};

void add_training_sums(const Model& model, const LoadedBlock& block, const Adapter::Samples& samples,
                       const HostMatrix<double>& all) {
  const Formula& formula = model.basis.formula();
  for_host_items("training_sums", block.groups.size(), [&](Index own) {
    const Index group = block.groups.begin + own;
    const Observer observer{formula.family, model.fits.dispersion(group)};
    double* sums = row_of(all, group);
    for (Index position = block.grouping.groups[own].begin; position < block.grouping.groups[own].end; ++position) {
      const Index row = block.grouping.row(position);
      const Adapter::Sample sample = samples.of(group, row);
      if (std::isnan(sample.target)) continue;
      const Slopes slopes = observer.slopes(sample.target, samples.linear(row));
      ++sums[row_count];
      sums[expected_weights] += sample.weight * slopes.expected;
      sums[observed_weights] += sample.weight * slopes.weight;
      sums[pearson_squares] += sample.weight * slopes.score * slopes.score / slopes.expected;
      sums[linear_squares] += samples.linear(row) * samples.linear(row);
      for (int term = 0; term < std::ssize(formula.terms); ++term) {
        sums[training_sums + 2 * term] += samples.term(term, row);
        sums[training_sums + 2 * term + 1] += samples.term(term, row) * samples.term(term, row);
      }
    }
  });
}

void start_tracker(const Tracker& tracker, const Family& family, const double* sums, double step, double horizon) {
  double* state = tracker.state;
  const double rows = sums[row_count];
  state[Tracker::last_time] = state[Tracker::learnt_time] = state[Tracker::greatest_target] = -infinity;
  state[Tracker::least_target] = infinity;
  if (rows == 0) return;
  state[Tracker::typical_weight] = sums[expected_weights] / rows;
  state[Tracker::curvature] =
      family.link == Link::identity ? std::max(1e-3, sums[observed_weights] / sums[expected_weights]) : 1;
  // An exact fit leaves only rounding, which says nothing of the errors to come.
  const double unit = std::max(std::sqrt(sums[pearson_squares] / sums[expected_weights]) / state[Tracker::curvature],
                               1e-6 * std::sqrt(sums[linear_squares] / rows));
  state[Tracker::unit] = unit > 0 && unit < infinity ? unit : 1;
  state[Tracker::usual_step] = step > 0 ? step : std::max(horizon, 1.0);
  state[Tracker::horizon_length] = std::max(horizon, state[Tracker::usual_step]);
  tracker.factors()[0] = 1;
  for (int term = 0; term + 1 < tracker.inputs; ++term) {
    const double mean = sums[training_sums + 2 * term] / rows;
    const double sd = std::sqrt(sums[training_sums + 2 * term + 1] / rows - mean * mean);
    tracker.factors()[1 + term] = sd > 1e-4 * state[Tracker::unit] ? 1 / sd : 0;
  }
  tracker.bounds().start();
  tracker.staleness().start();
  tracker.bank().start();
}

/// For each group, the state that has gone furthest on any rank of a team.
AdaptiveStates latest_states(const AdaptiveStates& own, const Communicator& team) {
  const auto packed = [](const AdaptiveStates& states) {
    Packer packer;
    pack_states(states, packer);
    return std::move(packer).finish();
  };
  const auto unpacked = [](Bytes bytes) {
    Unpacker unpacker(std::move(bytes));
    return unpack_states(unpacker);
  };
  return unpacked(team.merge_all(packed(own), [&](Bytes earlier, Bytes later) {
    AdaptiveStates both = unpacked(std::move(earlier));
    const AdaptiveStates others = unpacked(std::move(later));
    for (Index group = 0; group < both.groups(); ++group) {
      if (others.values(group, Index{Tracker::last_time}) > both.values(group, Index{Tracker::last_time}))
        both.put(group, others.part({group, group + 1}));
    }
    return packed(both);
  }));
}

}  // namespace

void start_adapting(const ExecutionSpace& space, Model& model, Blocks& blocks) {
  const Shard& shard = blocks.shard();
  const Communicator& team = shard.team();
  const Formula& formula = model.basis.formula();
  const HostArray<double> steps =
      counts_steps(formula) ? blocks.usual_steps() : find_usual_steps(shard, blocks.selector());
  HostMatrix<double> sums;
  double horizon = 0;
  team.collective_try([&] {
    model.adaptive = AdaptiveStates::blank(model.held.size(), 1 + static_cast<int>(formula.terms.size()), 1);
    sums = HostMatrix<double>("tamarack::training_sums", model.held.size(), training_sums + 2 * formula.terms.size());
    Adapter adapter(space, model, nullptr);
    for (Index number = 0; number < shard.blocks(); ++number) {
      const LoadedBlock& block = blocks.load(number);
      horizon = std::max(horizon, Horizon::stated(model.options.horizon, times_in(shard, block.table)).length());
      add_training_sums(model, block, {adapter, block, block.grouping}, sums);
    }
  });
  horizon = team.greatest(horizon);
  team.sum_on_root(sums.data(), static_cast<Index>(sums.size()));
  team.broadcast(sums.data(), static_cast<Index>(sums.size() * sizeof(double)));
  for_host_items("start_trackers", model.held.size(), [&](Index group) {
    start_tracker(model.adaptive.tracker(group), formula.family, row_of(sums, group), steps(group), horizon);
  });
  learn_rows(space, model, blocks);
}

Index learn_rows(const ExecutionSpace& space, Model& model, Blocks& blocks) {
  const Shard& shard = blocks.shard();
  Adapter adapter = shard.team().collective_make([&] { return Adapter(space, model, nullptr); });
  Index learnt = 0;
  const auto states_after = [&](Index number, const Past& past) {
    const LoadedBlock& block = blocks.load(number);
    AdaptiveStates states = Handover::of(past.handed).states_for(model, block.groups);
    learnt += adapter.run(block, times_in(shard, block.table), {selection_of(block)}, states).learnt;
    return states;
  };
  Tails handovers(shard, {});
  handovers.relay([&](Index number, const Past& past) {
    Handover next;
    next.keep_states(states_after(number, past), shard.last_bundle(number).size());
    return next.as_table();
  });
  learnt = 0;
  shard.team().collective_try([&] {
    // The states that the model came with may be another model's too.
    if (shard.blocks() != 1 || shard.block_groups()[0].size() < model.held.size())
      model.adaptive = model.adaptive.part({0, model.held.size()});
    for (Index number = 0; number < shard.blocks(); ++number) {
      const AdaptiveStates states = states_after(number, handovers.of(number));
      if (states.groups() == model.held.size()) {
        model.adaptive = states;
      } else {
        model.adaptive.put(shard.block_groups()[number].begin, states);
      }
    }
  });
  if (shard.team().size() > 1) model.adaptive = latest_states(model.adaptive, shard.team());
  return learnt;
}

AdaptiveStates gather_states(const Model& model, const Communicator& ranks) {
  const auto capacity = static_cast<Index>(ranks.greatest(static_cast<double>(model.adaptive.capacity())));
  AdaptiveStates own;
  AdaptiveStates all;
  ranks.collective_try([&] {
    own = model.adaptive.with_capacity(capacity);
    all = AdaptiveStates::blank(model.groups(), own.inputs, capacity);
  });
  const double* values = own.values.data();
  std::ranges::copy(ranks.gather_all(std::vector(values, values + (model.is_replica ? 0 : own.values.size()))),
                    all.values.data());
  return all;
}

}  // namespace tamarack::internal
