#include "shard/sections.hpp"

#include <array>

#include "core/random.hpp"

namespace tamarack::internal {
namespace {

struct SampledTime {
  Index group;
  double time;
  Index row;
};

constexpr Index samples_each = 16;

/// The ends of sections that have so many samples each.
std::vector<double> ends_among(std::vector<double> samples) {
  std::ranges::sort(samples);
  std::vector<double> ends;
  for (Index at = samples_each - 1; at + 1 < std::ssize(samples); at += samples_each) ends.push_back(samples[at]);
  drop_repeats(ends);
  return ends;
}

Index section_of(const std::vector<double>& ends, double value) {
  return std::ranges::lower_bound(ends, value) - ends.begin();
}

/// Splits a group's positions among the sections that end at `ends`, and appends those to `sections`.
void split_group(Grouping& grouping, Span positions, const Column& times, Index first_row, const Sections::Ends& ends,
                 std::vector<Span>& sections) {
  // Calls `visit(section, row)` for each position in turn.
  const auto for_sections = [&](const auto& visit) {
    Index section = 0;
    double low = infinity;
    double high = -infinity;
    times.view().visit([&](const auto* values) {
      for (Index position = positions.begin; position < positions.end; ++position) {
        const Index row = grouping.row(position);
        const double time = times.view().decode(values[row]);
        // A few rows with no time stay with those before them, so that they do not spoil an order.
        if (std::isnan(time) && ends.rows) {
          section = std::ssize(ends.times) + 1 + section_of(*ends.rows, static_cast<double>(first_row + row));
          low = infinity;
        } else if (time <= low || time > high) {
          section = section_of(ends.times, time);
          low = section > 0 ? ends.times[section - 1] : -infinity;
          high = section < std::ssize(ends.times) ? ends.times[section] : infinity;
        }
        visit(section, row);
      }
    });
  };
  std::vector<Index> next(ends.sections());
  Index last = 0;
  bool in_order = true;
  for_sections([&](Index section, Index /*row*/) {
    in_order = in_order && section >= std::exchange(last, section);
    ++next[section];
  });
  for (Index end = 0; Index & count : next) {
    sections.push_back({positions.begin + end, positions.begin + end + count});
    end += std::exchange(count, end);
  }
  if (in_order) return;
  std::vector<Index> rows(positions.size());
  for_sections([&](Index section, Index row) { rows[next[section]++] = row; });
  if (grouping.order.size() == 0) {
    grouping.order = allocate<HostArray<Index>>("row_order", times.size());
    std::iota(grouping.order.data(), grouping.order.data() + times.size(), 0);
  }
  std::ranges::copy(rows, grouping.order.data() + positions.begin);
}

}  // namespace

Column Sections::times_of(Span chunk) const {
  const std::string& name = source_.time_encoding.time;
  return source_.time_encoding.times(source_.read(chunk, {name})[name], name).instants;
}

void Sections::cut(const std::map<Index, Index>& counts, const std::vector<Index>& sizes, const Communicator& ranks) {
  std::vector<SampledTime> samples;
  ranks.collective_try([&] {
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
          if (position >= positions.end) continue;
          samples.push_back({group, times.value(grouping.row(position)), chunk.begin + grouping.row(position)});
        }
      }
    }
  });
  std::map<Index, std::array<std::vector<double>, 2>> by_group;  // times, and rows that have none
  for (const SampledTime& sample : ranks.gather_all(samples)) {
    auto& [times, rows] = by_group[sample.group];
    std::isnan(sample.time) ? rows.push_back(static_cast<double>(sample.row)) : times.push_back(sample.time);
  }
  for (const auto& [group, own] : by_group) {
    Ends& ends = ends_[group] = {ends_among(own[0]), std::nullopt};
    if (std::ssize(own[1]) >= samples_each) ends.rows = ends_among(own[1]);
    cuts_ += ends.sections() - 1;
  }
}

Grouping Sections::match(Span chunk) const {
  Grouping grouping = series_.bundled(match_groups(source_.read(chunk, keys_.columns), keys_), chunk.size());
  if (ends_.empty()) return grouping;
  const Column times = times_of(chunk);
  std::vector<Span> sections;
  auto next = grouping.groups.begin();
  for (const auto& [group, ends] : ends_) {
    sections.insert(sections.end(), next, grouping.groups.begin() + group);
    split_group(grouping, grouping.groups[group], times, chunk.begin, ends, sections);
    next = grouping.groups.begin() + group + 1;
  }
  sections.insert(sections.end(), next, grouping.groups.end());
  grouping.groups = std::move(sections);
  return grouping;
}

}  // namespace tamarack::internal
