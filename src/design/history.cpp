#include "design/history.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "table/time.hpp"

namespace tamarack::internal {
namespace {

std::string tail_name(const std::string& column) { return "input:" + column; }

/// By column.
std::map<std::string, Index> longest_windows(const Formula& formula) {
  std::map<std::string, Index> windows;
  for (const Input& input : formula.inputs) {
    if (input.reads_history()) windows[input.column] = std::max<Index>(windows[input.column], input.window);
  }
  return windows;
}

/// Each window is the end of one block of `window` values and the start of the next. Nothing is ever subtracted, so an
/// outlier leaves no trace once it has passed.
std::vector<double> recent_means(const std::vector<double>& values, Index window) {
  std::vector<double> means(values.size());
  std::vector<long double> block_ends(std::min(window, std::ssize(values)) + 1);
  long double block_start = 0;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (i >= window && i % window == 0) {
      block_start = 0;
      for (Index j = window - 1; j >= 0; --j) block_ends[j] = block_ends[j + 1] + values[i - window + j];
    }
    block_start += values[i];
    means[i] = static_cast<double>((block_ends[i % window + 1] + block_start) / std::min(i + 1, window));
  }
  return means;
}

std::vector<double> previous_values(std::vector<double> values) {
  if (!values.empty()) std::ranges::copy_backward(values.begin(), values.end() - 1, values.end());
  return values;
}

/// The tail's values from before `time`, or none if a training row is not before it.
std::vector<double> values_before(const Table& tail, const std::string& column, Index group, double time) {
  if (tail.rows() == 0) return {};
  const Column& groups = tail["group"];
  const Column& times = tail["time"];
  const Column& values = tail[tail_name(column)];
  Index row = 0;
  for (Index end = tail.rows(); row < end;) {
    const Index middle = row + (end - row) / 2;
    groups.value(middle) < static_cast<double>(group) ? row = middle + 1 : end = middle;
  }
  std::vector<double> earlier;
  for (; row < tail.rows() && groups.value(row) == static_cast<double>(group); ++row) {
    if (times.value(row) >= time) return tail["trained"].value(row) == 0 ? earlier : std::vector<double>();
    if (std::isfinite(values.value(row))) earlier.push_back(values.value(row));
  }
  return earlier;
}

}  // namespace

Timeline::Timeline(const Table& table, const std::string& time, const Grouping& grouping, const GroupKeys& keys,
                   Index first_group)
    : first_group_(first_group) {
  const Origin& origin = table[time].origin();
  const Column times = as_times(table[time], time);
  moments_.reserve(table.rows());
  for (const Span& positions : grouping.groups) {
    const Index first = std::ssize(moments_);
    for (Index position = positions.begin; position < positions.end; ++position) {
      const Moment moment{times.value(grouping.row(position)), grouping.row(position)};
      if (std::isinf(moment.time)) {
        throw Error("column " + in_quotes(time) + " has an infinite value in row " + origin.describe(moment.row));
      }
      if (!std::isnan(moment.time)) moments_.push_back(moment);
    }
    groups_.push_back({first, std::ssize(moments_)});
  }
  for_host_items("order_by_time", std::ssize(groups_), [&](Index group) {
    const std::span own(moments_.data() + groups_[group].begin, groups_[group].size());
    if (!std::ranges::is_sorted(own, {}, &Moment::time)) std::ranges::stable_sort(own, {}, &Moment::time);
    const auto twin = std::ranges::adjacent_find(own, {}, &Moment::time);
    if (twin == own.end()) return;
    throw Error("rows " + origin.describe(twin[0].row) + " and " + origin.describe(twin[1].row) + " of group " +
                in_quotes(keys.name(first_group + group)) + " have the same time in column " + in_quotes(time) +
                ", so pid() cannot order them");
  });
}

Column Timeline::derive(const Input& input, const Column& values, const Table& tail) const {
  std::vector<double> derived(values.size(), missing);
  for_host_items("history", std::ssize(groups_), [&](Index group) {
    const Span own = groups_[group];
    if (own.size() == 0) return;
    std::vector<double> series = values_before(tail, input.column, first_group_ + group, moments_[own.begin].time);
    std::vector<Index> rows(series.size(), -1);
    for (Index at = own.begin; at < own.end; ++at) {
      const double value = values.value(moments_[at].row);
      if (!std::isfinite(value)) continue;
      series.push_back(value);
      rows.push_back(moments_[at].row);
    }
    series =
        input.kind == Input::Kind::previous ? previous_values(std::move(series)) : recent_means(series, input.window);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i] >= 0) derived[rows[i]] = series[i];
    }
  });
  return Column(std::move(derived));
}

std::vector<std::string> Timeline::tail_columns(const Formula& formula) {
  std::vector<std::string> names{"group", "time", "trained"};
  for (const auto& entry : longest_windows(formula)) names.push_back(tail_name(entry.first));
  return names;
}

Table Timeline::tail(const Table& table, const Formula& formula, const HostArray<std::uint8_t>& usable) const {
  std::vector<std::pair<std::string, std::vector<double>>> kept;
  for (const std::string& name : tail_columns(formula)) kept.emplace_back(name, std::vector<double>());
  std::vector<std::pair<Column, Index>> sources;
  for (const auto& [name, window] : longest_windows(formula))
    sources.emplace_back(table[name].as_numbers(name), window);
  for (Index group = 0; group < std::ssize(groups_); ++group) {
    const Span own = groups_[group];
    Index trained_end = own.end;
    while (trained_end > own.begin && usable(moments_[trained_end - 1].row) == 0) --trained_end;
    if (trained_end == own.begin) continue;
    Index first = trained_end;
    for (const auto& [values, window] : sources) {
      Index at = trained_end;
      for (Index found = 0; at > own.begin && found < window;)
        found += std::isnan(values.value(moments_[--at].row)) ? 0 : 1;
      first = std::min(first, at);
    }
    for (Index at = first; at < own.end; ++at) {
      kept[0].second.push_back(static_cast<double>(first_group_ + group));
      kept[1].second.push_back(moments_[at].time);
      kept[2].second.push_back(at < trained_end ? 1 : 0);
      for (std::size_t i = 0; i < sources.size(); ++i)
        kept[3 + i].second.push_back(sources[i].first.value(moments_[at].row));
    }
  }
  Table columns;
  for (auto& [name, values] : kept) columns.add(name, Column(std::move(values)));
  return columns;
}

std::vector<Column> read_inputs(const Table& table, const Formula& formula, const std::optional<Timeline>& timeline,
                                const Table& tail) {
  std::vector<Column> columns;
  for (const Input& input : formula.inputs) {
    const Column& stored = table[input.column];
    const Column values = input.has_levels() ? stored.as_labels() : stored.as_numbers(input.column);
    columns.push_back(timeline && input.reads_history() ? timeline->derive(input, values, tail) : values);
  }
  return columns;
}

}  // namespace tamarack::internal
