#include "explain/units.hpp"

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

std::string units_of_column(const Model& model, const std::string& column) {
  if (model.grid == nullptr || !model.grid->units.contains(column)) return "";
  return model.grid->units.at(column);
}

}  // namespace

TimeEncoding input_encoding(const Model& model) {
  return TimeEncoding{model.options.time, model.units, model.units, TimeZone(model.options.time_zone)}.as_trained();
}

InputUnits::InputUnits(const Model& model, Index input) {
  const Variable& variable = model.basis.formula().inputs[input].variable;
  bool keeps_units = true;
  for (const Step& step : variable.steps) {
    if (step.reads_history()) continue;
    keeps_units = false;
    // In the singular, since xarray takes "days" for a duration to decode.
    const std::map<Step::Kind, std::string> names{{Step::Kind::hour, "hour"},
                                                  {Step::Kind::weekday, "day"},
                                                  {Step::Kind::yearday, "day"},
                                                  {Step::Kind::month, "month"},
                                                  {Step::Kind::year, "year"}};
    of_values = of_lengths = step.is_calendar_part() ? names.at(step.kind) : "";
  }
  if (!keeps_units) return;
  of_values = of_lengths = units_of_column(model, variable.column);
  const TimeEncoding encoding = input_encoding(model);
  const auto counted = encoding.own.find(variable.column);
  if (counted == encoding.own.end()) return;
  of_values = counted->second.units;
  calendar = counted->second.calendar;
  of_lengths = trim(of_values.substr(0, lower_case(of_values).find(" since ")));
  if (of_lengths.size() > 2 && of_lengths.back() == 's') of_lengths.pop_back();
  const Times times = encoding.times(Column(std::vector<double>()), variable.column);
  if (times.are_dates()) year = mean_year_days(times.calendar) * day_seconds / times.unit;
}

std::string effect_units(const Model& model) {
  const Formula& formula = model.basis.formula();
  return formula.family.is_linear() ? units_of_column(model, formula.target) : "1";
}

std::string units_per(const std::string& units, const std::string& divisor) {
  if (units.empty() || divisor.empty() || divisor == "1") return units;
  const bool is_compound = divisor.find_first_of(" /.*") != std::string::npos;
  return units + "/" + (is_compound ? "(" + divisor + ")" : divisor);
}

}  // namespace tamarack::internal
