#include "series/timeline.hpp"

#include <algorithm>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/reshape.hpp"

namespace tamarack::internal {
namespace {

using Moment = Timeline::Moment;

}  // namespace

Timeline::Timeline(Times times, const Block& block, const Shard& shard, const Past& past, int rules)
    : times_(std::move(times)),
      first_group_(shard.groups().begin + block.groups.begin),
      rules_(rules),
      members_(shard.series().members({first_group_, first_group_ + block.groups.size()})) {
  std::vector<Moment>& moments = by_series_.moments;
  moments.reserve(rows());
  for (Index series = 0; series < groups(); ++series) {
    const Index first = std::ssize(moments);
    for_members(series, [&](Index group) {
      const Span positions = block.grouping.groups[group];
      for (Index position = positions.begin; position < positions.end; ++position) {
        const Index row = block.grouping.row(position);
        const double time = times_.instants.value(row);
        if (std::isinf(time)) {
          throw Error("column " + in_quotes(times_.name) + " has an infinite value in row " +
                      times_.instants.origin().describe(row));
        }
        if (!std::isnan(time)) moments.push_back({time, times_.wall.value(row), row});
      }
    });
    by_series_.spans.push_back({first, std::ssize(moments)});
  }
  if (shard.series().joins_groups()) owners_ = owners_of(block.grouping, rows());
  if (const double* steps = past.usual_steps.data(); past.usual_steps.size() > 0)
    usual_steps_.assign(steps + block.groups.begin, steps + block.groups.end);
  if (!order()) set_repeats_aside(block.table, shard);
  if (past.stored.rows() + past.handed.rows() > 0) join_tails(past);
  if (!owners_.empty()) sort_into_groups();
}

bool Timeline::order() {
  std::vector<char> has_twins(groups());
  for_host_items("order_by_time", groups(), [&](Index series) {
    const std::span own(by_series_.moments.data() + by_series_.spans[series].begin, by_series_.spans[series].size());
    if (!std::ranges::is_sorted(own, {}, &Moment::time)) std::ranges::stable_sort(own, {}, &Moment::time);
    has_twins[series] = std::ranges::adjacent_find(own, {}, &Moment::time) == own.end() ? 0 : 1;
  });
  return std::ranges::count(has_twins, 1) == 0;
}

void Timeline::set_repeats_aside(const Table& table, const Shard& shard) {
  std::vector<std::string> names = shard.columns();
  std::erase(names, times_.name);
  const Table values = select_columns(table, names);
  const auto require_alike = [&](Index series, Index first, Index row) {
    const RowOrigin& origin = times_.instants.origin();
    for (const auto& [name, column] : values.columns()) {
      const double earlier = column.value(first);
      if (earlier == column.value(row) || (std::isnan(earlier) && std::isnan(column.value(row)))) continue;
      throw Error("rows " + origin.describe(first) + " and " + origin.describe(row) + " of group " +
                  in_quotes(shard.keys().name(first_group_ + group_of(series, first))) +
                  " have the same time in column " + in_quotes(times_.name) + " and differ in " + in_quotes(name) +
                  ", so their history has no order" +
                  (times_.form == Time::Form::wall_clock
                       ? "; where clocks go back, times need an offset such as +02:00, or --time-zone"
                       : ""));
    }
  };
  std::vector<Moment>& moments = by_series_.moments;
  Index kept = 0;
  for (Index series = 0; series < groups(); ++series) {
    const Index first = kept;
    for (const Moment& now : of_series(series)) {
      if (kept == first || moments[kept - 1].time != now.time) {
        moments[kept++] = now;
        continue;
      }
      require_alike(series, moments[kept - 1].row, now.row);
      repeats_.push_back({now.row, moments[kept - 1].row});
    }
    by_series_.spans[series] = {first, kept};
  }
  moments.resize(kept);
}

double Timeline::rounding_at(double time) const {
  if (rules_ == 1) return 0;
  const bool narrow = times_.instants.storage() == Storage::float32 && time != std::floor(time);
  // Large whole numbers are exact, and may be neighbours.
  return narrow ? 6e-8 * std::fabs(time) : std::min(0.25, 1e-15 * std::fabs(time));
}

void Timeline::join_tails(const Past& past) {
  // Handed rows are numbered first.
  std::vector<Index> handed;
  Runs before;
  for (Index series = 0; series < groups(); ++series) {
    const Index first = std::ssize(before.moments);
    recall(past.handed, series, -infinity, infinity, before.moments, handed);
    before.spans.push_back({first, std::ssize(before.moments)});
  }
  handed_rows_ = std::ssize(handed);
  resumes_stored_.resize(handed.empty() ? 0 : groups());
  std::vector<Index> taken;
  std::vector<Moment> stored;
  Runs joined;
  joined.moments.reserve(by_series_.moments.size() + before.moments.size());
  for (Index series = 0; series < groups(); ++series) {
    const Moments earlier = before.of(series);
    const bool is_completed = first_group_ + series < past.completed_groups;
    Moments own = of_series(series);
    // Rules 1 know no corrections.
    while (rules_ == 1 && past.completed_groups >= 0 && !own.empty() &&
           is_trained_from(past.stored, series, own[0].time))
      own = own.subspan(1);
    const Index first = std::ssize(joined.moments);
    joined.moments.insert(joined.moments.end(), earlier.begin(), earlier.end());
    stored.clear();
    const double after = earlier.empty() ? -infinity : earlier.back().time + rounding_at(earlier.back().time);
    if (!earlier.empty()) note_stored_until(past.stored, series, after);
    if (rules_ > 1 && (is_completed || !own.empty())) {
      const double last = is_completed ? infinity : own.back().time + rounding_at(own.back().time);
      recall(past.stored, series, after, std::nextafter(last, infinity), stored, taken);
    } else if (!own.empty() && earlier.empty() && !is_trained_from(past.stored, series, own[0].time)) {
      recall(past.stored, series, -infinity, own[0].time, stored, taken);
    }
    merge(stored, own, !earlier.empty(), joined.moments);
    joined.spans.push_back({first, std::ssize(joined.moments)});
  }
  by_series_ = std::move(joined);
  std::vector<Table> parts;
  if (!handed.empty()) parts.push_back(take_rows(past.handed, handed));
  if (!taken.empty()) parts.push_back(take_rows(past.stored, taken));
  tail_ = concatenate(parts);
}

void Timeline::recall(const Table& tail, Index series, double after, double before, std::vector<Moment>& moments,
                      std::vector<Index>& taken) {
  if (tail.rows() == 0) return;
  const Column& times = tail["time"];
  const Column& walls = tail["wall"];
  const Index first = std::ssize(moments);
  for_members(series, [&](Index group) {
    const Span later = rows_after(tail, first_group_ + group, after);
    for (Index row = later.begin; row < later.end && times.value(row) < before; ++row) {
      moments.push_back({times.value(row), walls.value(row), rows() + std::ssize(settled_)});
      settled_.push_back(true);
      taken.push_back(row);
      if (!owners_.empty()) owners_.push_back(group);
    }
  });
  if (!owners_.empty()) std::ranges::stable_sort(moments.begin() + first, moments.end(), {}, &Moment::time);
}

void Timeline::note_stored_until(const Table& stored, Index series, double time) {
  bool has_any = false;
  for_members(series, [&](Index group) {
    const Index number = first_group_ + group;
    has_any = has_any || rows_after(stored, number, time).size() < rows_of_groups(stored, {number, number + 1}).size();
  });
  for_members(series, [&](Index group) { resumes_stored_[group] = has_any; });
}

bool Timeline::is_trained_from(const Table& tail, Index group, double time) const {
  const Span later = rows_after(tail, first_group_ + group, std::nextafter(time, -infinity));
  return later.size() > 0 && tail["trained"].value(later.begin) != 0;
}

void Timeline::merge(Moments stored, Moments own, bool follows_others, std::vector<Moment>& joined) {
  auto next = own.begin();
  for (const Moment& old : stored) {
    const double rounding = rounding_at(old.time);
    while (next != own.end() && next->time < old.time - rounding) joined.push_back(*next++);
    const bool is_replaced = next != own.end() && next->time <= old.time + rounding;
    if (is_replaced) {
      replaced_.resize(rows(), -1);
      replaced_[next->row] = old.row - rows();
    }
    joined.push_back(is_replaced ? *next++ : old);
    if (!follows_others && next == own.begin()) continue;
    settled_[old.row - rows()] = false;
    overlaps_ = true;
  }
  joined.insert(joined.end(), next, own.end());
}

void Timeline::sort_into_groups() {
  std::vector<Index> owners(by_series_.moments.size());
  std::ranges::transform(by_series_.moments, owners.begin(), [&](const Moment& now) { return owners_[now.row]; });
  const Grouping grouping = grouping_of(owners, {0, groups()});
  by_group_.spans = grouping.groups;
  by_group_.moments.reserve(owners.size());
  grouping.for_rows([&](Index /*group*/, Index at) { by_group_.moments.push_back(by_series_.moments[at]); });
}

std::vector<Index> Timeline::earlier_rows(Duration by, const std::string& label) const {
  const double length = length_on(times_, by, label);
  const bool narrow = times_.instants.storage() == Storage::float32;
  const bool in_months = by.unit == Duration::Unit::months;
  const auto clock = by.is_on_wall() ? &Moment::wall : &Moment::time;
  std::vector<Index> earlier(rows() + tail_.rows(), -1);
  for_host_items("lag", groups(), [&](Index series) {
    Moments own = of_series(series);
    std::vector<Moment> resorted;
    if (!std::ranges::is_sorted(own, {}, clock)) {
      resorted.assign(own.begin(), own.end());
      std::ranges::stable_sort(resorted, {}, clock);
      own = resorted;
    }
    std::size_t next = 0;
    const auto row_at = [&](double wanted, const Moment& now) {
      const double slack = slack_at(now.*clock, length, narrow);
      // The ends of longer months all map to one day, so the search may have to step back.
      while (next > 0 && own[next - 1].*clock > wanted + slack) --next;
      while (next < own.size() && own[next].*clock <= wanted + slack) ++next;
      const bool found = next > 0 && own[next - 1].*clock >= wanted - slack && own[next - 1].time < now.time;
      return found ? own[next - 1].row : -1;
    };
    for (const Moment& now : own) {
      if (is_settled(now.row)) continue;
      Index& found = earlier[now.row];
      found = row_at(in_months ? add_months(now.wall, -by.amount, times_.calendar) : now.*clock - length, now);
      if (found < 0 && in_months && rules_ > 1)
        found = row_at(earlier_month_end(now.wall, by.amount, times_.calendar), now);
    }
  });
  return earlier;
}

}  // namespace tamarack::internal
