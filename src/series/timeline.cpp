#include "series/timeline.hpp"

#include <algorithm>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/reshape.hpp"
#include "series/tails.hpp"

namespace tamarack::internal {
namespace {

using Moment = Timeline::Moment;

/// How far a time may be from the one wanted, by rounding alone: 0.3 - 0.1 is not 0.2.
double slack_at(double time, double length, bool narrow) {
  const bool exact = time == std::floor(time) && length == std::floor(length);
  return std::min(length / 4, 1e-9 * length + (narrow && !exact ? 1.2e-7 : 1e-14) * std::fabs(time));
}

}  // namespace

double length_on(const Times& times, Duration by, const std::string& user) {
  if (by.unit != Duration::Unit::own) times.require_dates(user);
  if (by.unit == Duration::Unit::days) return by.amount * day_seconds;
  if (by.unit == Duration::Unit::months) return by.amount * mean_year_days(times.calendar) / 12 * day_seconds;
  if (by.unit == Duration::Unit::seconds || times.form == Time::Form::invalid) return by.amount;
  if (std::isnan(times.unit)) {
    throw Error("column " + in_quotes(times.name) + " has dates, so " + user + " needs a unit, as in '2h' or '1d'");
  }
  return by.amount * times.unit;
}

Timeline::Timeline(Times times, const Grouping& grouping, const GroupKeys& keys, Index first_group, const Table& tail)
    : times_(std::move(times)), first_group_(first_group) {
  moments_.reserve(rows());
  for (const Span& positions : grouping.groups) {
    const Index first = std::ssize(moments_);
    for (Index position = positions.begin; position < positions.end; ++position) {
      const Index row = grouping.row(position);
      const double time = times_.instants.value(row);
      if (std::isinf(time)) {
        throw Error("column " + in_quotes(times_.name) + " has an infinite value in row " +
                    times_.instants.origin().describe(row));
      }
      if (!std::isnan(time)) moments_.push_back({time, times_.wall.value(row), row});
    }
    groups_.push_back({first, std::ssize(moments_)});
  }
  order(keys);
  if (tail.rows() > 0) put_after(tail);
}

void Timeline::order(const GroupKeys& keys) {
  const RowOrigin& origin = times_.instants.origin();
  for_host_items("order_by_time", groups(), [&](Index group) {
    const std::span own(moments_.data() + groups_[group].begin, groups_[group].size());
    if (!std::ranges::is_sorted(own, {}, &Moment::time)) std::ranges::stable_sort(own, {}, &Moment::time);
    const auto twin = std::ranges::adjacent_find(own, {}, &Moment::time);
    if (twin == own.end()) return;
    throw Error("rows " + origin.describe(twin[0].row) + " and " + origin.describe(twin[1].row) + " of group " +
                in_quotes(keys.name(first_group_ + group)) + " have the same time in column " + in_quotes(times_.name) +
                ", so their history has no order" +
                (times_.form == Time::Form::wall_clock
                     ? "; where clocks go back, times need an offset such as +02:00, or --time-zone"
                     : ""));
  });
}

void Timeline::put_after(const Table& tail) {
  const Column& times = tail["time"];
  const Column& walls = tail["wall"];
  const Column& trained = tail["trained"];
  std::vector<Index> taken;
  std::vector<Moment> joined;
  for (Index group = 0; group < groups(); ++group) {
    const std::span<const Moment> own = of(group);
    const Span stored = rows_of_groups(tail, {first_group_ + group, first_group_ + group + 1});
    Index end = stored.begin;
    while (end < stored.end && (own.empty() || times.value(end) < own[0].time)) ++end;
    if (end < stored.end && trained.value(end) != 0) end = stored.begin;
    const Index first = std::ssize(joined);
    for (Index row = stored.begin; row < end; ++row) {
      joined.push_back({times.value(row), walls.value(row), rows() + std::ssize(taken)});
      taken.push_back(row);
    }
    joined.insert(joined.end(), own.begin(), own.end());
    groups_[group] = {first, std::ssize(joined)};
  }
  moments_ = std::move(joined);
  tail_ = take_rows(tail, taken);
}

std::vector<Index> Timeline::earlier_rows(Duration by, const std::string& label) const {
  const double length = length_on(times_, by, label);
  const bool narrow = times_.instants.storage() == Storage::float32;
  const auto clock = by.is_on_wall() ? &Moment::wall : &Moment::time;
  std::vector<Index> earlier(rows(), -1);
  for_host_items("lag", groups(), [&](Index group) {
    std::span<const Moment> own = of(group);
    std::vector<Moment> resorted;
    if (!std::ranges::is_sorted(own, {}, clock)) {
      resorted.assign(own.begin(), own.end());
      std::ranges::stable_sort(resorted, {}, clock);
      own = resorted;
    }
    std::size_t next = 0;
    for (const Moment& now : own) {
      const double wanted =
          by.unit == Duration::Unit::months ? add_months(now.wall, -by.amount, times_.calendar) : now.*clock - length;
      const double slack = slack_at(now.*clock, length, narrow);
      // The ends of longer months all map to one day, so the search may have to step back.
      while (next > 0 && own[next - 1].*clock > wanted + slack) --next;
      while (next < own.size() && own[next].*clock <= wanted + slack) ++next;
      if (now.row < rows() && next > 0 && own[next - 1].*clock >= wanted - slack && own[next - 1].time < now.time) {
        earlier[now.row] = own[next - 1].row;
      }
    }
  });
  return earlier;
}

}  // namespace tamarack::internal
