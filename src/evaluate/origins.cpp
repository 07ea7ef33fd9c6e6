#include "evaluate/origins.hpp"

#include <set>

#include <fmt/format.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "series/horizon.hpp"

namespace tamarack::internal {

Origins::Origins(const Shard& shard, const std::string& from, std::string until, Duration every,
                 std::optional<Duration> window, std::optional<Duration> gap)
    : shard_(shard), until_(std::move(until)), every_(every), window_(window), gap_(gap) {
  find_start(from);
  find_steps();
  if (steps_.empty())
    throw Error("no row is at or after " + in_quotes(from) +
                (until_.empty() ? "" : " and before " + in_quotes(until_)));
}

void Origins::for_chunks(const std::function<void(const Table&, const Times&)>& visit) const {
  shard_.ranks().collective_try([&] {
    for (const Span& chunk : shard_.source().chunks) {
      const Table table = shard_.source().read(chunk, {time()});
      visit(table, times_of(table));
    }
  });
}

void Origins::find_start(const std::string& from) {
  const Communicator& ranks = shard_.ranks();
  const std::string& name = time();
  // One time of any rank tells all of them what the times are.
  Table example;
  double nearest = infinity;
  double offset = 0;
  for_chunks([&](const Table& table, const Times& times) {
    const Bound start = times.bound(from);
    for (Index row = 0; row < times.wall.size(); ++row) {
      const double distance = std::fabs(times.on(start.on_wall).value(row) - start.value);
      if (!(distance < nearest)) continue;
      nearest = distance;
      offset = times.wall.value(row) - times.instants.value(row);
      if (example.rows() == 0) example.add(name, take_rows(table[name], std::span(&row, 1)));
    }
  });
  example = merge_tables(example, [](const Table& both) { return take_rows(both, std::vector<Index>{0}); }, ranks);
  if (example.rows() == 0) throw Error("no row has a time in column " + in_quotes(name));
  kind_ = shard_.time_encoding().times(example[name], name);
  start_ = kind_.bound(from);
  static_cast<void>(length_on(kind_, every_, "--every"));
  if (window_) static_cast<void>(length_on(kind_, *window_, "--window"));
  if (gap_) static_cast<void>(length_on(kind_, *gap_, "--gap"));
  offset = ranks.least(ranks.least(nearest) == nearest ? offset : infinity);
  // Hours elapse, even where clocks change.
  const TimeZone& zone = kind_.zone;
  if (start_.on_wall && !every_.is_on_wall())
    start_ = {zone.is_stated() ? zone.showings_of(start_.value).first : start_.value - offset, false};
  if (!start_.on_wall && every_.is_on_wall() && zone.is_stated()) start_ = {zone.wall_at(start_.value), true};
}

void Origins::find_steps() {
  std::set<Index> found;
  for_chunks([&](const Table& /*table*/, const Times& times) {
    const RowSelection selected =
        times.between(start_, until_.empty() ? std::nullopt : std::optional(times.bound(until_)));
    double begin = 0;
    double end = 0;
    for (const Index row : rows_in(selected)) {
      const double time = times.on(start_.on_wall).value(row);
      if (time >= begin && time < end) continue;
      const Index step = *found.insert(step_of(time)).first;
      begin = time_of(step);
      end = time_of(step + 1);
    }
  });
  steps_ = shard_.ranks().gather_all(std::vector(found.begin(), found.end()));
  std::ranges::sort(steps_);
  drop_repeats(steps_);
  for (const Index step : steps_) starts_.push_back(time_of(step));
}

double Origins::moved(double time, Duration by, double steps) const {
  double result = by.unit == Duration::Unit::months ? add_months(time, steps * by.amount, kind_.calendar)
                                                    : time + steps * length_on(kind_, by, "");
  // Three steps of 0.1 must end where the time 0.3 begins.
  if (!kind_.are_dates() && result != std::floor(result))
    result = parse_number(fmt::format("{:.14g}", result)).value_or(result);
  return kind_.instants.storage() == Storage::float32 && std::fabs(result) < 1e38 ? static_cast<float>(result) : result;
}

double Origins::step_length() const { return length_on(kind_, every_, ""); }

Index Origins::step_of(double time) const {
  const double guess = (time - start_.value) / step_length();
  if (!(guess < 1e12) || time_of(static_cast<Index>(guess) + 2) <= time) {
    throw Error("--every is too short for the times in column " + in_quotes(kind_.name) +
                ", or one of those is infinite");
  }
  auto step = static_cast<Index>(guess) + 1;
  while (step > 0 && time_of(step) > time) --step;
  return step;
}

RowSelector Origins::between(double from, double until, bool bounded) const {
  return [this, from, until, bounded](const Table& table) {
    const Times times = times_of(table);
    RowSelection selected = times.between(Bound{from, start_.on_wall}, Bound{until, start_.on_wall});
    if (!bounded || until_.empty()) return selected;
    const RowSelection early = times.between({}, times.bound(until_));
    for (std::size_t row = 0; row < early.size(); ++row) selected[row] = selected[row] && early[row];
    return selected;
  };
}

RowSelector Origins::training(Index origin) const {
  const double time = training_end(origin);
  return between(window_ ? moved(time, *window_, -1) : -infinity, time, false);
}

RowSelector Origins::added(Index origin) const {
  return window_ ? RowSelector() : between(training_end(origin - 1), training_end(origin), false);
}

RowSelector Origins::forecast(Index origin) const {
  return between(time_of(steps_[origin]), time_of(steps_[origin] + 1), true);
}

std::string Origins::name(Index origin) const {
  const double time = time_of(steps_[origin]);
  if (!kind_.are_dates()) return format_number(time);
  std::string text = format_time(time, kind_.calendar);
  if (start_.on_wall || kind_.form != Time::Form::with_offset) return text;
  return text + (text.find('T') == std::string::npos ? "T00:00:00Z" : "Z");
}

Column Origins::of_rows(const Table& table) const {
  const Column times = clock_of(table);
  std::vector<Index> places(table.rows());
  for (Index row = 0; row < table.rows(); ++row)
    places[row] = std::ranges::upper_bound(starts_, times.value(row)) - starts_.begin() - 1;
  if (!kind_.are_dates()) return take_rows(Column(starts_), places);
  TextColumnBuilder names;
  for (Index origin = 0; origin < size(); ++origin) names.add(name(origin));
  return take_rows(std::move(names).finish(), places);
}

}  // namespace tamarack::internal
