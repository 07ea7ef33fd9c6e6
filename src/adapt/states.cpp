#include "adapt/states.hpp"

#include "adapt/tracker.hpp"

namespace tamarack::internal {
namespace {

/// Into zeros. The ring then starts at its beginning.
void copy_state(const Tracker& from, const Tracker& to) {
  std::copy_n(from.state, Tracker::state_size(from.inputs), to.state);
  to.state[Tracker::first_waiting] = 0;
  for (Index row = 0; row < from.waiting_rows(); ++row)
    std::copy_n(from.waiting_row(row), Tracker::row_size(from.inputs), to.waiting_row(row));
}

}  // namespace

Index AdaptiveStates::width_for(int inputs, Index capacity) {
  return Tracker::state_size(inputs) + capacity * Tracker::row_size(inputs);
}

AdaptiveStates AdaptiveStates::blank(Index groups, int inputs, Index capacity) {
  const Index width = width_for(inputs, capacity);
  require_memory(
      "the adaptive state, with room for " + std::to_string(capacity) + " of a group's rows within one --horizon,",
      8 * static_cast<double>(groups) * static_cast<double>(width),
      groups * width > 1 << 20 ? usable_memory() : infinity);
  const AdaptiveStates states{allocate<HostMatrix<double>>("adaptive_states", groups, width), inputs};
  for_host_parts("blank_states", groups,
                 [&](int /*part*/, Span own) { std::fill_n(row_of(states.values, own.begin), own.size() * width, 0); });
  return states;
}

Index AdaptiveStates::capacity() const { return (width() - Tracker::state_size(inputs)) / Tracker::row_size(inputs); }

Tracker AdaptiveStates::tracker(Index group, double* scratch) const {
  double* state = row_of(values, group);
  return {state, state + Tracker::state_size(inputs), inputs, capacity(), scratch};
}

AdaptiveStates AdaptiveStates::part(Span span, Index least_capacity) const {
  const AdaptiveStates copy = blank(span.size(), inputs, std::max(capacity(), least_capacity));
  for_host_items("copy_states", span.size(),
                 [&](Index group) { copy_state(tracker(span.begin + group), copy.tracker(group)); });
  return copy;
}

void AdaptiveStates::put(Index first, const AdaptiveStates& others) {
  *this = with_capacity(others.capacity());
  for_host_items("copy_states", others.groups(), [&](Index group) {
    std::fill_n(row_of(values, first + group), width(), 0);
    copy_state(others.tracker(group), tracker(first + group));
  });
}

bool AdaptiveStates::is_sound() const {
  const Index room = capacity();

  const auto counts_to = [](double count, Index most) {
    return count >= 0 && count <= static_cast<double>(most) && count == std::floor(count);
  };
  for (Index group = 0; group < groups(); ++group) {
    if (!counts_to(values(group, Index{Tracker::first_waiting}), room - 1) ||
        !counts_to(values(group, Index{Tracker::waiting}), room))
      return false;
  }
  return true;
}

}  // namespace tamarack::internal
