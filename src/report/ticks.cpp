#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/text.hpp"
#include "report/plot.hpp"
#include "time/time_text.hpp"

namespace tamarack::internal {
namespace {

/// 1, 2 or 5 times a power of ten.
double round_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

std::vector<double> multiples_in(double low, double high, double step) {
  constexpr int most = 30;
  std::vector<double> values;
  for (int i = 0; i < most && (std::ceil(low / step) + i) * step <= high; ++i)
    values.push_back((std::ceil(low / step) + i) * step + 0.0);
  return values;
}

double first_above(std::initializer_list<double> steps, double least, double unit) {
  const auto* step = std::ranges::lower_bound(steps, least);
  return step != steps.end() ? *step : unit * round_step(least / unit);
}

std::vector<Tick> date_ticks(const PlotAxis& axis, Calendar calendar, double least) {
  std::vector<Tick> ticks;
  if (least <= 14 * day_seconds) {
    const double step = first_above({1, 10, 60, 600, 3600, 3 * 3600, 6 * 3600, 12 * 3600}, least, day_seconds);
    for (const double time : multiples_in(axis.low, axis.high, step)) {
      const std::string text = format_time(time, calendar);
      const std::size_t clock = text.find('T');
      ticks.push_back({time, clock == std::string::npos ? text : text.substr(clock + 1, step < 60 ? 8 : 5)});
    }
    return ticks;
  }
  const double month = mean_year_days(calendar) / 12 * day_seconds;
  const double step = first_above({1, 2, 3, 6}, least / month, 12);
  constexpr double months_to_1970 = 12 * 1970;
  const double epoch = day_seconds * static_cast<double>(day_number({}, calendar));
  for (const double months :
       multiples_in(axis.low / month + months_to_1970 - 1, axis.high / month + months_to_1970 + 1, step)) {
    const double time = add_months(epoch, months - months_to_1970, calendar);
    const std::string text = format_time(time, calendar);
    if (time >= axis.low && time <= axis.high)
      ticks.push_back({time, text.substr(0, text.size() - (step < 12 ? 3 : 6))});
  }
  return ticks;
}

}  // namespace

std::vector<Tick> ticks_of(const PlotAxis& axis, int count) {
  std::vector<Tick> ticks;
  if (!axis.levels.empty()) {
    const Index levels = std::ssize(axis.levels);
    const Index step = divide_up(levels, 12);
    for (Index level = 0; level < levels; level += step) {
      ticks.push_back(
          {static_cast<double>(level), shortened(axis.levels[level], std::max<Index>(5, 48 * step / levels))});
    }
    return ticks;
  }
  const double least = (axis.high - axis.low) / count;
  const double size = std::max(std::fabs(axis.low), std::fabs(axis.high));
  if (!(least > 0)) return ticks;
  if (axis.dates && size < furthest_date / 2) return date_ticks(axis, *axis.dates, least);
  const double step = round_step(0.8 * least);
  const int digits = static_cast<int>(std::clamp(std::log10(size / step) + 2, size < 1e6 ? 6.0 : 2.0, 15.0));
  for (const double value : multiples_in(axis.low, axis.high, step))
    ticks.push_back({value, fmt::format("{:.{}g}", value, digits)});
  return ticks;
}

}  // namespace tamarack::internal
