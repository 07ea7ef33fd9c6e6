#include "design/time_order.hpp"

#include <cmath>

namespace tamarack::internal {
namespace {

enum class Steps : std::uint8_t { rising, never_falling, disordered };

Steps steps_of(const Grouping& grouping, Span positions, const ColumnView& times) {
  bool rises = true;
  bool never_falls = true;
  times.visit([&](const auto* values) {
    double last = -infinity;
    for (Index position = positions.begin; position < positions.end; ++position) {
      const double time = times.decode(values[grouping.row(position)]);
      rises &= time > last;
      never_falls &= time >= last;
      last = time;
    }
  });
  if (rises) return Steps::rising;
  return never_falls ? Steps::never_falling : Steps::disordered;
}

Grouping sorted_by_time(const Grouping& grouping, const Column& times) {
  Grouping sorted{grouping.groups, allocate<HostArray<Index>>("time_order", times.size())};
  for_host_items("sort_by_time", std::ssize(sorted.groups), [&](Index group) {
    Span& positions = sorted.groups[group];
    std::vector<std::pair<double, Index>> rows;
    rows.reserve(positions.size());
    for (Index position = positions.begin; position < positions.end; ++position) {
      const Index row = grouping.row(position);
      if (const double time = times.value(row); !std::isnan(time)) rows.emplace_back(time, row);
    }
    std::ranges::sort(rows);
    positions.end = positions.begin;
    for (const auto& [time, row] : rows) sorted.order(positions.end++) = row;
  });
  return sorted;
}

}  // namespace

TimeOrder::TimeOrder(const ExecutionSpace& space, const Block& given, const TimeEncoding& time_encoding)
    : block{given.groups, {}, given.grouping} {
  const Column times = time_encoding.times(given.table[time_encoding.time], time_encoding.time).instants;
  const Grouping& grouping = block.grouping;
  const auto worst_steps = [&, view = times.view()] {
    std::vector<Steps> steps(grouping.groups.size() + 1);
    for_host_items("time_steps", block.groups.size(),
                   [&](Index group) { steps[group] = steps_of(grouping, grouping.groups[group], view); });
    return std::ranges::max(steps);
  };
  Steps steps = worst_steps();
  if (steps == Steps::disordered) {
    block.grouping = sorted_by_time(given.grouping, times);
    order = on_device(space, grouping.order);
    steps = worst_steps();
  }
  if (steps == Steps::rising) return;
  const auto flags = allocate<HostArray<std::uint8_t>>("repeated_times", times.size() + 1);
  std::fill_n(flags.data(), flags.size(), 0);
  for_host_items("repeated_times", block.groups.size(), [&](Index group) {
    for (Index position = grouping.groups[group].begin + 1; position < grouping.groups[group].end; ++position)
      flags(position) = times.value(grouping.row(position)) == times.value(grouping.row(position - 1)) ? 1 : 0;
  });
  repeats = on_device(space, flags);
}

}  // namespace tamarack::internal
