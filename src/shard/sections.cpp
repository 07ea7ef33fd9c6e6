#include "shard/sections.hpp"

#include "core/random.hpp"

namespace tamarack::internal {
namespace {

struct SampledTime {
  Index group;
  double time;
};

/// Splits a group's positions among the sections that end at `ends`, and appends those to `sections`.
void split_group(Grouping& grouping, Span positions, const Column& times, const std::vector<double>& ends,
                 std::vector<Span>& sections) {
  std::vector<Index> places(positions.size());
  std::vector<Index> next(ends.size() + 1);
  Index section = 0;
  for (Index i = 0; i < positions.size(); ++i) {
    // A row with no time stays with the one before, so that it does not spoil an order.
    const double time = times.value(grouping.row(positions.begin + i));
    const bool stays = std::isnan(time) || ((section == 0 || time > ends[section - 1]) &&
                                            (section == std::ssize(ends) || time <= ends[section]));
    if (!stays) section = std::ranges::lower_bound(ends, time) - ends.begin();
    ++next[places[i] = section];
  }
  for (Index end = positions.begin; Index & count : next) {
    sections.push_back({end, end + count});
    end += std::exchange(count, end);
  }
  if (std::ranges::is_sorted(places)) return;
  if (grouping.order.size() == 0) {
    grouping.order = allocate<HostArray<Index>>("row_order", times.size());
    std::iota(grouping.order.data(), grouping.order.data() + times.size(), 0);
  }
  const std::vector rows(grouping.order.data() + positions.begin, grouping.order.data() + positions.end);
  for (std::size_t i = 0; i < rows.size(); ++i) grouping.order(next[places[i]]++) = rows[i];
}

}  // namespace

Column Sections::times_of(Span chunk) const {
  const std::string& name = source_.clocks.time;
  return source_.clocks.times(source_.read(chunk, {name})[name], name).instants;
}

void Sections::cut(const std::map<Index, Index>& counts, const std::vector<Index>& sizes, const Communicator& ranks) {
  constexpr Index samples_each = 16;
  std::vector<SampledTime> samples;
  ranks.together([&] {
    for (const Span& chunk : source_.chunks) {
      const Grouping grouping = match(chunk);
      const Column times = times_of(chunk);
      for (const auto& [group, count] : counts) {
        // One random row from each run, so that no period in the table biases the sample.
        const Index every = std::max<Index>(1, sizes[group] / (samples_each * count));
        const RandomStream stream(chunk.begin, group);
        const Span positions = grouping.groups[group];
        for (Index first = positions.begin; first < positions.end; first += every) {
          const Index position = first + static_cast<Index>(stream.bits(first) % every);
          const double time = position < positions.end ? times.value(grouping.row(position)) : missing;
          if (!std::isnan(time)) samples.push_back({group, time});
        }
      }
    }
  });
  for (const SampledTime& sample : ranks.gather_all(samples)) ends_[sample.group].push_back(sample.time);
  for (auto& [group, ends] : ends_) {
    std::vector<double> times = std::exchange(ends, {});
    std::ranges::sort(times);
    const Index count = counts.at(group);
    for (Index section = 1; section < count; ++section) ends.push_back(times[section * std::ssize(times) / count]);
    drop_repeats(ends);
    cuts_ += std::ssize(ends);
  }
}

Grouping Sections::match(Span chunk) const {
  Grouping grouping = match_groups(source_.read(chunk, keys_.columns), keys_);
  if (ends_.empty()) return grouping;
  const Column times = times_of(chunk);
  std::vector<Span> sections;
  auto next = grouping.groups.begin();
  for (const auto& [group, ends] : ends_) {
    sections.insert(sections.end(), next, grouping.groups.begin() + group);
    split_group(grouping, grouping.groups[group], times, ends, sections);
    next = grouping.groups.begin() + group + 1;
  }
  sections.insert(sections.end(), next, grouping.groups.end());
  grouping.groups = std::move(sections);
  return grouping;
}

}  // namespace tamarack::internal
