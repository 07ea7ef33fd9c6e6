#include "time/time.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "time/counting.hpp"
#include "time/date_format.hpp"

namespace tamarack::internal {
namespace {

const TimeUnits* find_units(const UnitsByColumn& all, const std::string& name) {
  const auto found = all.find(name);
  return found == all.end() ? nullptr : &found->second;
}

const TimeUnits* trained_units(const TimeEncoding& time_encoding, const std::string& name) {
  return time_encoding.trained ? find_units(*time_encoding.trained, name) : nullptr;
}

/// Numbers with no units of their own are taken to have those of training.
const TimeUnits* units_in_force(const TimeEncoding& time_encoding, const std::string& name) {
  const TimeUnits* own = find_units(time_encoding.own, name);
  return own != nullptr ? own : trained_units(time_encoding, name);
}

/// A 24th of a day is no exact double, so coarse units are rounded to the millisecond.
double seconds_since(double count, double unit) {
  return unit >= 60 ? std::round(count * unit * 1000) / 1000 : count * unit;
}

/// `count` units after `start`. Fine units are divided out, as 1e-9 is no exact double, and in a type that holds any
/// 64-bit count.
template <class Count>
double time_after(double start, Count count, double unit) {
  if (unit >= 1) return start + seconds_since(static_cast<double>(count), unit);
  return static_cast<double>(start + static_cast<long double>(count) / std::round(1 / unit));
}

/// A 32-bit count stands for the roundest time that it is the nearest to.
double roundest_seconds(double count, double unit) {
  for (const double step : {day_seconds, 3600.0, 900.0, 60.0, 1.0}) {
    const double seconds = step * std::round(count * unit / step);
    if (count != std::floor(count) && static_cast<float>(seconds / unit) == count) return seconds;
  }
  return seconds_since(count, unit);
}

Column times_after(double start, const Column& counts, double unit) {
  if (counts.storage() == Storage::float32 && unit >= 1)
    return map_values(counts, [&](double count) { return start + roundest_seconds(count, unit); });
  const auto times = allocate<HostArray<double>>("times", counts.size());
  const ColumnView& view = counts.view();
  for_host_parts("count_times", counts.size(), [&](int /*part*/, Span rows) {
    view.visit([&](const auto* values) {
      for (Index row = rows.begin; row < rows.end; ++row)
        times(row) = std::isnan(view.decode(values[row])) ? missing : time_after(start, values[row], unit);
    });
  });
  Column column = column_of(times);
  column.set_origin(counts.origin());
  return column;
}

void read_texts(const Column& column, Times& times) {
  std::vector<Time> parsed(column.texts().size());
  for_host_parts("parse_times", std::ssize(parsed), [&](int /*part*/, Span codes) {
    for (Index code = codes.begin; code < codes.end; ++code)
      parsed[code] = parse_time(column.texts()[code], times.calendar);
  });
  const auto is_odd = [&](const Time& time) { return time.form == Time::Form::invalid || time.form != parsed[0].form; };
  if (const Index odd = std::ranges::find_if(parsed, is_odd) - parsed.begin(); odd < std::ssize(parsed)) {
    const auto* codes = static_cast<const std::int32_t*>(column.view().data);
    const std::string& text = column.texts()[odd];
    std::string cause = ", which cannot be ordered with " + in_quotes(column.texts()[0]);
    if (parsed[odd].form == Time::Form::invalid) {
      cause = restate_time(text, "") ? ", a day that its calendar lacks" : why_no_time(text, "");
    }
    throw Error("the time column " + in_quotes(times.name) + " has " + in_quotes(text) + " in row " +
                column.origin().describe(std::find(codes, codes + column.size(), odd) - codes) + cause);
  }
  const auto spread = [&](double Time::* member) {
    return map_values(column, [&](double code) { return parsed[static_cast<std::size_t>(code)].*member; });
  };
  times.form = parsed.empty() ? Time::Form::invalid : parsed[0].form;
  times.instants = spread(&Time::value);
  times.wall = times.form == Time::Form::with_offset ? spread(&Time::wall) : times.instants;
}

/// `as_trained` gives units to the seconds that such dates have become.
bool reads_eight_digits(const TimeEncoding& time_encoding, const Column& column, const std::string& name) {
  return time_encoding.has_eight_digits && name == time_encoding.time &&
         (column.is_text() || !time_encoding.own.contains(name));
}

Times read_as_written(const TimeEncoding& time_encoding, const Column& column, const std::string& name) {
  const TimeUnits* units = units_in_force(time_encoding, name);
  const Counting counting(units, time_encoding.knows_rarer_dates);
  Times times{name, column, column, Time::Form::number, counting.calendar, missing, 0, ""};
  if (column.is_text()) read_texts(column, times);
  if (times.form != Time::Form::number) return times;
  if (reads_eight_digits(time_encoding, column, name)) {
    times.form = Time::Form::wall_clock;
    times.instants = times.wall = map_values(times.instants, eight_digit_date);
    return times;
  }
  // A caller that has parsed such text gives its seconds.
  if (time_encoding.own.contains(name) && *units == TimeUnits::of_text(false)) {
    times.form = Time::Form::wall_clock;
    return times;
  }
  times.unit = counting.unit;
  times.epoch = counting.epoch.value;
  if (units != nullptr && !units->is_text())
    times.units = units->units + (units->calendar.empty() ? "" : ", " + units->calendar);
  if (!counting.tells_dates()) return times;
  const auto count_from = [&, counts = times.instants](double start) {
    if (counting.months == 0) return times_after(start, counts, counting.unit);
    return map_values(counts, [&](double count) { return counting.wall_after(count) + start - counting.epoch.wall; });
  };
  // CF's times are UTC unless they say otherwise.
  times.form = Time::Form::with_offset;
  times.instants = count_from(counting.epoch.value);
  times.wall = counting.epoch.wall == counting.epoch.value ? times.instants : count_from(counting.epoch.wall);
  return times;
}

bool are_whole_days(const Column& walls) {
  for (Index row = 0; row < walls.size(); ++row) {
    if (std::fabs(std::fmod(walls.value(row), day_seconds)) > 0) return false;
  }
  return true;
}

/// The instants of times that are written on the zone's wall clock.
Column instants_in_zone(const Times& times, const std::vector<Index>* second_showings) {
  const Column& walls = times.wall;
  const auto instants = allocate<HostArray<double>>("instants", walls.size());
  // A day exists even if its midnight does not.
  const bool are_days = are_whole_days(walls);
  for_host_items("place_in_zone", walls.size(), [&](Index row) {
    const TimeZone::Showings showings = times.zone.showings_of(walls.value(row));
    if (showings.skipped && !are_days) {
      throw Error("column " + in_quotes(times.name) + " has " +
                  in_quotes(format_time(walls.value(row), times.calendar)) + " in row " + walls.origin().describe(row) +
                  ", a time that the clocks of " + times.zone.name() +
                  " skipped; give --time-zone the zone that the times are written in, or give them offsets");
    }
    const bool is_second = showings.last > showings.first && second_showings != nullptr &&
                           std::ranges::binary_search(*second_showings, walls.origin().of(row));
    instants(row) = is_second ? showings.last : showings.first;
  });
  Column column = column_of(instants);
  column.set_origin(walls.origin());
  return column;
}

Times read_times(const TimeEncoding& time_encoding, const Column& column, const std::string& name) {
  Times times = read_as_written(time_encoding, column, name);
  if (!time_encoding.zone.is_stated() || !times.are_dates()) return times;
  if (!count_days_alike(times.calendar, Calendar::standard))
    throw Error("column " + in_quotes(name) +
                " has a model's calendar, which no time zone follows; fit without --time-zone");
  times.zone = time_encoding.zone;
  if (times.form == Time::Form::with_offset) {
    times.wall = map_values(times.instants, [&](double instant) { return times.zone.wall_at(instant); });
  } else {
    times.instants =
        instants_in_zone(times, name == time_encoding.time ? time_encoding.second_showings.get() : nullptr);
    times.form = Time::Form::with_offset;
  }
  return times;
}

std::string describe(const Times& times) {
  constexpr std::array kinds{"", "numbers", "dates with no offset", "dates"};
  return kinds.at(static_cast<std::size_t>(times.form));
}

}  // namespace

void join_offsets(OffsetsByColumn& all, const OffsetsByColumn& more) {
  for (const auto& [column, offsets] : more) {
    std::vector<double>& own = all[column];
    own.insert(own.end(), offsets.begin(), offsets.end());
    own = sorted_distinct({std::move(own), {}}).numbers;
  }
}

void Times::require_dates(const std::string& user) const {
  if (form != Time::Form::number) return;
  throw Error(user + " needs dates, but column " + in_quotes(name) + " has " +
              (units.empty() ? "plain numbers; dates are ISO 8601 text, numbers with CF's units, or a --time column "
                               "whose every value is a valid YYYYMMDD"
                             : "units that name no exact date: " + in_quotes(units)));
}

Bound Times::bound(const std::string& text) const {
  require_time(text, calendar);
  const Time time = parse_time(text, calendar);
  if (time.form == Time::Form::number && are_dates() && !std::isnan(unit) && text.size() == 4 && time.value >= 1000) {
    throw Error(in_quotes(text) + " may be a year, or a count of " + in_quotes(units) + "; write " + text +
                "-01-01 or " + text + ".0");
  }
  if (time.form == Time::Form::number && !std::isnan(unit)) return {time_after(epoch, time.value, unit), false};
  if (const double day = eight_digit_date(time.value); time.form == Time::Form::number && !std::isnan(day))
    return {day, true};
  const bool comparable = time.form == Time::Form::wall_clock ? are_dates() : time.form == form;
  if (!comparable && form != Time::Form::invalid) {
    throw Error(in_quotes(text) + " cannot be compared with the time column " + in_quotes(name) + ", which has " +
                describe(*this));
  }
  return {time.value, time.form == Time::Form::wall_clock};
}

Column Times::as_text() const {
  std::unordered_map<double, std::string> known;
  TextColumnBuilder texts;
  for (Index row = 0; row < wall.size(); ++row) {
    const double time = on(!zone.is_stated()).value(row);
    if (!std::isnan(time) && !known.contains(time)) {
      std::string& text = known[time] = format_time(wall.value(row), calendar);
      if (zone.is_stated())
        text += (text.find('T') == std::string::npos ? "T00:00:00" : "") + format_offset(wall.value(row) - time);
    }
    std::isnan(time) ? texts.add_missing() : texts.add(known[time]);
  }
  return std::move(texts).finish();
}

RowSelection Times::between(const std::optional<Bound>& from, const std::optional<Bound>& until) const {
  RowSelection selected(instants.size(), true);
  const auto keep_side = [&](Bound bound, bool before) {
    const ColumnView& view = on(bound.on_wall).view();
    view.visit([&]<class T>(const T* values) {
      // A bound of 0.1 means the stored 0.1.
      const bool narrow = std::is_same_v<T, float> && std::fabs(bound.value) < 1e38;
      const double edge = narrow ? static_cast<float>(bound.value) : bound.value;
      for (Index row = 0; row < instants.size(); ++row) {
        if (!(before ? view.decode(values[row]) < edge : view.decode(values[row]) >= edge)) selected[row] = false;
      }
    });
  };
  if (from) keep_side(*from, false);
  if (until) keep_side(*until, true);
  return selected;
}

Calendar TimeEncoding::calendar_of(const std::string& name) const {
  return Counting(units_in_force(*this, name), knows_rarer_dates).calendar;
}

TimeEncoding TimeEncoding::as_trained() const {
  const auto seconds_in_calendar = [](const std::string& calendar) {
    return TimeUnits{"seconds since 1970-01-01", calendar};
  };
  TimeEncoding time_encoding = *this;
  for (auto& [name, units] : time_encoding.own) {
    const TimeUnits* then = trained_units(*this, name);
    if (then != nullptr) units = then->is_text() ? seconds_in_calendar(then->calendar) : *then;
  }
  if (has_eight_digits) time_encoding.own[time] = seconds_in_calendar(TimeUnits::of_text(false).calendar);
  return time_encoding;
}

Times TimeEncoding::times(const Column& column, const std::string& name) const {
  const TimeUnits* units = units_in_force(*this, name);
  if (column.time_cache() == nullptr) return read_times(*this, column, name);
  auto& entries = column.time_cache()->entries;
  const TimeUnits key = units != nullptr ? *units : TimeUnits();
  for (const auto& [own, times] : entries) {
    if (times.name == name && own == key) return times;
  }
  Column bare = column;
  bare.set_time_cache({});  // or the cache would own itself
  return entries.emplace_back(key, read_times(*this, bare, name)).second;
}

Times TimeEncoding::times_as_trained(const Column& column, const std::string& name) const {
  Times times = this->times(column, name);
  if (!trained || times.form == Time::Form::invalid) return times;
  const TimeUnits* units = trained_units(*this, name);
  const Counting then(units, knows_rarer_dates);
  const bool were_text = units != nullptr && units->is_text();
  const bool were_dates = were_text || then.tells_dates();
  const bool same_units = units == nullptr || *units == *units_in_force(*this, name);
  if (were_dates != times.are_dates() ||
      (were_dates ? !count_days_alike(then.calendar, times.calendar) : !same_units)) {
    throw Error("column " + in_quotes(name) + " has " +
                (times.units.empty() ? describe(times) : in_quotes(times.units)) + ", but the model was fitted on " +
                (units == nullptr ? "plain numbers" : in_quotes(units->units + ", " + units->calendar)));
  }
  if (were_text && std::isnan(times.unit) && times.units.empty() && !zone.is_stated() &&
      *units != TimeUnits::of_text(times.form == Time::Form::with_offset)) {
    throw Error("the times in column " + in_quotes(name) +
                " must have offsets such as +02:00 if, and only if, those of the fit had, unless it had --time-zone");
  }
  times.unit = then.unit;
  times.epoch = then.epoch.value;
  return times;
}

std::optional<Times> TimeEncoding::times_if_any(const Column& column, const std::string& name) const {
  try {
    return times(column, name);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Column TimeEncoding::numbers(const Column& column, const std::string& name) const {
  const TimeUnits* units = trained_units(*this, name);
  const bool restated = units != nullptr && (units->is_text() || *units != *units_in_force(*this, name));
  const bool is_spelt = column.is_text() ? name == time || units != nullptr : reads_eight_digits(*this, column, name);
  if (!restated && !is_spelt) return column.as_numbers(name);
  const Times times = times_as_trained(column, name);
  const Counting then(units != nullptr ? units : find_units(own, name), knows_rarer_dates);
  if (!then.tells_dates()) return times.instants;
  return map_values(times.instants, [&](double instant) { return then.count_at(instant); });
}

Column TimeEncoding::recounted(const Column& column, const std::string& name, const TimeUnits& units) const {
  const Times own_times = times(column, name);
  const Counting wanted(&units, knows_rarer_dates);
  if (!own_times.are_dates() || !wanted.tells_dates() || !count_days_alike(own_times.calendar, wanted.calendar)) {
    throw Error("column " + in_quotes(name) + " has " + in_quotes(own_times.units) + ", which cannot be counted in " +
                in_quotes(units.units + (units.calendar.empty() ? "" : ", " + units.calendar)));
  }
  return map_values(own_times.instants, [&](double instant) { return wanted.count_at(instant); });
}

void require_time(const std::string& bound, std::optional<Calendar> calendar) {
  if (std::isfinite(parse_time(bound, calendar).value)) return;
  throw UsageError(in_quotes(bound) + (std::isfinite(parse_time(bound, {}).value)
                                           ? " is a day that the calendar lacks"
                                           : " is neither a number nor an ISO 8601 time such as 2024-01-31T13:30"));
}

RowSelector rows_between(const TimeEncoding& time_encoding, const std::string& from, const std::string& until) {
  if (from.empty() && until.empty()) return {};
  return [=](const Table& table) {
    const Times times = time_encoding.times(table[time_encoding.time], time_encoding.time);
    const auto bound = [&](const std::string& text) {
      return text.empty() ? std::nullopt : std::optional(times.bound(text));
    };
    return times.between(bound(from), bound(until));
  };
}

}  // namespace tamarack::internal
