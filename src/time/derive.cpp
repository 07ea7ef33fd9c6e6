#include "time/derive.hpp"

#include <algorithm>
#include <cmath>

namespace tamarack::internal {
namespace {

double calendar_part(Step::Kind part, double wall, Calendar calendar) {
  if (std::fabs(wall) > furthest_date) return infinity;
  const double day = std::floor(wall / day_seconds);
  if (part == Step::Kind::hour) return (wall - day * day_seconds) / 3600;
  // 1970 began on a Thursday.
  if (part == Step::Kind::weekday) return day + 3 - 7 * std::floor((day + 3) / 7);
  const Date date = date_of(static_cast<Index>(day), calendar);
  if (part == Step::Kind::yearday) return day + 1 - static_cast<double>(day_number({date.year}, calendar));
  return part == Step::Kind::month ? date.month : date.year;
}

}  // namespace

std::optional<Cycle> cycle_of(const Variable& variable, const TimeEncoding& time_encoding) {
  const std::optional<Step> step = variable.last_change();
  if (!step || step->kind > Step::Kind::month) return std::nullopt;
  if (step->kind == Step::Kind::yearday) return Cycle{1, mean_year_days(time_encoding.calendar_of(variable.column))};
  if (step->kind == Step::Kind::month) return Cycle{1, 12};
  return Cycle{0, step->kind == Step::Kind::hour ? 24.0 : 7.0};
}

Column numbers_after(const Variable& variable, std::size_t count, const Column& values,
                     const TimeEncoding& time_encoding) {
  const bool as_stored = std::all_of(variable.steps.begin(), variable.steps.begin() + static_cast<Index>(count),
                                     [](const Step& step) { return step.kind == Step::Kind::lag; });
  return as_stored ? time_encoding.numbers(values, variable.column) : values;
}

Column apply_step(const Variable& variable, std::size_t step, const Column& operand,
                  const TimeEncoding& time_encoding) {
  const Step& own = variable.steps[step];
  if (!own.is_calendar_part()) {
    return map_values(numbers_after(variable, step, operand, time_encoding),
                      [](double x) { return x > 0 ? std::log(x) : -infinity; });
  }
  const Times times = time_encoding.times(operand, variable.column);
  times.require_dates(own.label);
  return map_values(times.wall, [&](double wall) { return calendar_part(own.kind, wall, times.calendar); });
}

Column derive(const Variable& variable, const Table& table, const TimeEncoding& time_encoding) {
  Column values = table[variable.column];
  for (std::size_t step = 0; step < variable.steps.size(); ++step)
    values = apply_step(variable, step, values, time_encoding);
  return values;
}

ColumnRequest request_for(const Variable& variable, ColumnRequest::Use use) {
  if (const auto step = variable.first_change())
    use = step->is_calendar_part() ? ColumnRequest::Use::times : ColumnRequest::Use::numbers;
  return {variable.column, use};
}

}  // namespace tamarack::internal
