#include "forecast/adapter.hpp"

#include "adapt/tracker.hpp"
#include "forecast/distributions.hpp"

namespace tamarack::internal {
namespace {

struct TrackedRow {
  Index row;
  Index place;  ///< among the samples
  Index slot;
  RowTime when;
  Adapter::Sample sample;
  bool is_shown;
};

struct WantedBound {
  ConformalBounds::Place place;
  double normal;
};

/// A thread has a group, and its SIMD lanes have the filters.
struct TrackTask {
  Matrix<double> states;
  int inputs;
  Index capacity;
  Family family;
  Array<double> dispersions;
  Array<Span> groups;
  Array<TrackedRow> rows;
  Matrix<double> parts;
  Array<WantedBound> bounds;
  Matrix<double> outputs;
  Matrix<double> blends;

  KOKKOS_FUNCTION double* scratch(Arena& arena) const {
    return arena.take<double>(team_threads * Tracker::scratch_size(inputs));
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, double* room, Index item) const {
    const Index first = item * team_threads;
    worker.each(static_cast<int>(lesser<Index>(Index{team_threads}, groups.size() - first)), [&](int i) {
      double* state = row_of(states, first + i);
      const Tracker tracker{state, state + Tracker::state_size(inputs), inputs, capacity,
                            room + i * Tracker::scratch_size(inputs)};
      for (Index at = groups(first + i).begin; at < groups(first + i).end; ++at)
        track(tracker, {family, dispersions(first + i)}, rows(at));
    });
  }

  KOKKOS_FUNCTION void track(const Tracker& tracker, const Observer& observer, const TrackedRow& own) const {
    const bool is_passed = tracker.has_passed(own.when.time);
    double forecasts[Tracker::filters] = {};
    double shift = 0;
    if (!is_passed) {
      tracker.advance_to(own.when, family);
      shift = tracker.shift_of(row_of(parts, 2) + own.place, static_cast<Index>(parts.extent(1)), forecasts);
    }
    if (own.is_shown || own.slot >= 0) show(tracker, own, is_passed, shift);
    if (!is_passed && !is_missing(own.sample.target))
      tracker.add(own.when, observer, {own.sample.target, own.sample.weight, parts(0, own.place), shift, forecasts});
  }

  KOKKOS_FUNCTION void show(const Tracker& tracker, const TrackedRow& own, bool is_passed, double shift) const {
    double* out = outputs.data() + own.row;
    const auto stride = static_cast<Index>(outputs.extent(1));
    out[AdaptedRows::shift * stride] = shift;
    out[AdaptedRows::noise * stride] = tracker.noise(is_passed ? 1 : tracker.bounds().scale());
    out[AdaptedRows::doubt * stride] = is_passed ? 0 : tracker.doubt_at(own.when.time);
    for (std::size_t i = 0; i < bounds.size(); ++i)
      out[(AdaptedRows::bounds + i) * stride] = is_passed ? bounds(i).normal : tracker.bounds().bound(bounds(i).place);
    if (own.slot < 0) return;
    double* blend = row_of(blends, own.slot);
    for (int i = 0; i < inputs; ++i) blend[i] = 0;
    if (!is_passed) tracker.find_blend(blend);
    blend[inputs] = is_passed ? missing : tracker.state[Tracker::least_target];
    blend[inputs + 1] = is_passed ? missing : tracker.state[Tracker::greatest_target];
  }
};

/// The most rows that will wait at once.
Index room_needed(const Tracker& tracker, std::span<const TrackedRow> rows) {
  Index old = 0;
  Index waiting = tracker.waiting_rows();
  Index most = waiting;
  auto first = rows.begin();
  for (const TrackedRow& own : rows) {
    if (std::isnan(own.sample.target)) continue;
    for (; old < tracker.waiting_rows(); ++old, --waiting) {
      const double* row = tracker.waiting_row(old);
      if (!Tracker::is_due(row[Tracker::row_time], row[Tracker::row_stamp], own.when)) break;
    }
    for (; old == tracker.waiting_rows(); ++first) {
      if (std::isnan(first->sample.target)) continue;
      if (!Tracker::is_due(first->when.time, first->when.stamp, own.when)) break;
      --waiting;
    }
    most = std::max(most, ++waiting);
  }
  return most;
}

HostArray<Index> places_in(const Grouping& grouping, Index rows) {
  auto places = allocate<HostArray<Index>>("sample_places", rows);
  Index next = 0;
  grouping.for_rows([&](Index /*group*/, Index row) { places(row) = next++; });
  return places;
}

bool is_among(const RowSelection& rows, Index row) { return !rows.empty() && rows[row]; }

}  // namespace

Column targets_in(const Table& table, const std::string& target) {
  return table.has(target) ? table[target].as_numbers(target) : Column(std::vector<float>(table.rows(), missing));
}

Adapter::Samples::Samples(Adapter& adapter, const LoadedBlock& block, const Grouping& rows)
    : model_(adapter.model_),
      block_(block),
      places_(places_in(rows, block.table.rows())),
      device_(adapter.terms_.predict(block, rows, places_)),
      parts_(on_host(adapter.space_, device_)),
      sigma_(adapter.terms_.columns().sigma),
      targets_(targets_in(block.table, model_.basis.formula().target)) {
  // A column on the device comes to the host when it is first read, which threads must not do at once.
  static_cast<void>(targets_.view());
  if (block.table.rows() > 0) static_cast<void>(block.rows.weight(0));
}

Adapter::Sample Adapter::Samples::of(Index group, Index row) const {
  const Formula& formula = model_.basis.formula();
  const double target = targets_.value(row);
  const bool is_weighted = block_.rows.source().weights.data != nullptr;
  double weight = is_weighted ? block_.rows.weight(row) : model_.fits.mean_weight(group);
  if (std::isnan(target + linear(row) + weight) || weight == 0) return {missing, missing};
  if (std::isinf(target)) reject_value(formula.target, targets_, row);
  if (weight < 0 || weight == infinity) block_.rows.reject(row);
  if (!formula.family.targets.has(target))
    formula.family.reject_target(formula.target, target, targets_.origin().describe(row));
  if (sigma_ >= 0) weight /= parts_(sigma_, place(row)) * parts_(sigma_, place(row));
  return {target, weight};
}

Adapter::Adapter(const ExecutionSpace& space, const Model& model, DeviceCopies* copies, std::vector<double> levels)
    : space_(space),
      model_(model),
      levels_(std::move(levels)),
      terms_(space, model, {.with_terms = true, .needs_noise = true, .copies = copies}, true) {}

AdaptedRows Adapter::run(const LoadedBlock& block, const Times& times, const Roles& roles, AdaptiveStates& states) {
  const Index count = block.table.rows();
  const Column targets = targets_in(block.table, model_.basis.formula().target);
  const auto slot_of = [&](Index row) { return roles.slots.empty() ? -1 : roles.slots[row]; };
  AdaptedRows adapted{.passed = RowSelection(count)};
  RowSelection teaches(count);
  RowSelection is_taken(count);
  block.all_rows.for_rows([&](Index group, Index row) {
    const double last = states.values(group, Index{Tracker::last_time});
    teaches[row] = is_among(roles.teaches, row) && times.instants.value(row) > last && !std::isnan(targets.value(row));
    adapted.passed[row] = !(times.instants.value(row) >= last);
    is_taken[row] = teaches[row] || is_among(roles.is_shown, row) || slot_of(row) >= 0;
  });
  const Grouping taken = block.all_rows.only(is_taken);
  const Samples samples(*this, block, taken);

  const Horizon horizon = Horizon::stated(model_.options.horizon, times);
  std::vector<Span> spans;
  Index total = 0;
  for (const Span& positions : taken.groups) {
    spans.push_back({total, total + positions.size()});
    total += positions.size();
  }
  const auto rows = allocate<HostArray<TrackedRow>>("tracked_rows", total);
  std::vector<Index> rooms(spans.size() + 1);
  std::vector<Index> learnt(spans.size());
  static_cast<void>(times.wall.view());
  for_host_items("tracked_rows", std::ssize(spans), [&](Index group) {
    const std::span own(rows.data() + spans[group].begin, spans[group].size());
    for (Index i = 0; i < std::ssize(own); ++i) {
      const Index row = taken.row(taken.groups[group].begin + i);
      const double time = times.instants.value(row);
      const double wall = times.wall.value(row);
      if (std::isinf(time)) reject_value(times.name, times.instants, row);

      own[i] = {row,
                samples.place(row),
                slot_of(row),
                {time, horizon.stamp(time, wall), horizon.cutoff(time, wall)},
                teaches[row] ? samples.of(block.groups.begin + group, row) : Sample{missing, missing},
                is_among(roles.is_shown, row)};
      learnt[group] += std::isnan(own[i].sample.target) ? 0 : 1;
    }
    const auto order = [](const TrackedRow& row) { return std::isnan(row.when.time) ? -infinity : row.when.time; };
    if (!std::ranges::is_sorted(own, {}, order)) std::ranges::stable_sort(own, {}, order);
    rooms[group] = room_needed(states.tracker(group), own);
  });
  adapted.learnt = std::reduce(learnt.begin(), learnt.end());
  states = states.with_capacity(std::ranges::max(rooms));

  std::vector<WantedBound> bounds;
  bounds.reserve(levels_.size());
  for (const double level : levels_)
    bounds.push_back({ConformalBounds::Place::of(normal_quantile(level)), normal_quantile(level)});
  const bool shows = !roles.is_shown.empty() || roles.slot_count > 0;
  const TrackTask task{
      on_device(space_, states.values),
      states.inputs,
      states.capacity(),
      model_.basis.formula().family,
      upload(space_, "dispersions", model_.fits.dispersion.data() + block.groups.begin, block.groups.size()),
      upload(space_, "tracked_groups", spans),
      on_device(space_, rows),
      samples.on_device(),
      upload(space_, "bounds", bounds),
      allocate<Matrix<double>>("adapted", AdaptedRows::bounds + bounds.size(), shows ? count : 0),
      allocate<Matrix<double>>("blends", roles.slot_count, states.inputs + 2)};
  Workers(space_).run("track", divide_up(block.groups.size(), team_threads), task);
  states.values = on_host(space_, task.states);
  adapted.values = on_host(space_, task.outputs);
  adapted.blends = task.blends;
  return adapted;
}

}  // namespace tamarack::internal
