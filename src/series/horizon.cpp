#include "series/horizon.hpp"

#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal {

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

double slack_at(double time, double length, bool narrow) {
  const bool exact = time == std::floor(time) && length == std::floor(length);
  return std::min(length / 4, 1e-9 * length + (narrow && !exact ? 1.2e-7 : 1e-14) * std::fabs(time));
}

double earlier_month_end(double wall, double months, Calendar calendar) {
  const double tomorrow = wall + day_seconds;
  if (std::fabs(tomorrow) > furthest_date) return missing;
  if (date_of(static_cast<Index>(std::floor(tomorrow / day_seconds)), calendar).day != 1) return missing;
  return add_months(tomorrow, -months, calendar) - day_seconds;
}

Horizon::Horizon(std::optional<Duration> by, const Times& times)
    : by_(by.value_or(Duration())),
      length_(by ? length_on(times, *by, "--horizon") : 0),
      calendar_(times.calendar),
      is_narrow_(times.instants.storage() == Storage::float32) {}

double Horizon::cutoff(double time, double wall) const {
  const double now = stamp(time, wall);
  const double then = by_.unit == Duration::Unit::months ? std::fmax(add_months(wall, -by_.amount, calendar_),
                                                                     earlier_month_end(wall, by_.amount, calendar_))
                                                         : now - length_;
  return then + slack_at(now, length_, is_narrow_);
}

std::string settle_horizon(const Formula& formula, const FitOptions& options, const TimeEncoding& time_encoding) {
  if (!options.adapt && options.horizon.empty()) return {};
  // Lengths are only compared here. One that does not suit the times is refused where they are read.
  Times scale;
  scale.form = Time::Form::wall_clock;
  scale.unit =
      time_encoding.own.contains(options.time) ? time_encoding.times(Column(std::vector{0.0}), options.time).unit : 1;
  if (std::isnan(scale.unit)) scale.unit = 1;
  const auto length = [&](Duration by) { return length_on(scale, by, ""); };
  Duration shortest{infinity};
  std::string reader;
  for (const Input& input : formula.inputs) {
    if (input.variable.column != formula.target) continue;
    Duration total;
    for (const Step& step : input.variable.steps) {
      if (step.kind != Step::Kind::lag) continue;
      total = total.amount == 0 || total.unit == step.by.unit
                  ? Duration{total.amount + step.by.amount, step.by.unit}
                  : Duration{length(total) + length(step.by), Duration::Unit::seconds};
    }
    if (length(total) < length(shortest)) std::tie(shortest, reader) = std::pair(total, input.name());
  }
  if (options.horizon.empty()) return reader.empty() ? "" : shortest.text();
  if (length(Duration::parse(options.horizon)) > (1 + 1e-9) * length(shortest)) {
    throw UsageError(in_quotes(reader) + " would read a target inside the --horizon of " + printable(options.horizon) +
                     "; lengthen the lag, or judge longer forecasts with backtest, whose lags read its own forecasts");
  }
  return options.horizon;
}

}  // namespace tamarack::internal
