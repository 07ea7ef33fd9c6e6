#include "shard/time_survey.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/device_column.hpp"

namespace tamarack::internal {
namespace {

/// In rising order of weight, when parts of a column are joined.
enum class Digits : std::uint8_t { no_values, dates, other };

Digits digits_in(const Column& column) {
  const auto is_date = [](double number) { return !std::isnan(eight_digit_date(number)); };
  if (column.is_text()) {
    const auto spells_date = [&](const std::string& text) {
      return is_date(parse_number(trim(text)).value_or(missing));
    };
    if (column.texts().empty()) return Digits::no_values;
    return std::ranges::all_of(column.texts(), spells_date) ? Digits::dates : Digits::other;
  }
  // A simulation's clock stays on the device.
  if (column.is_on_device() && column.size() > 0 && !is_date(largest_magnitude(column))) return Digits::other;
  double last = missing;
  for (Index row = 0; row < column.size(); ++row) {
    const double value = column.value(row);
    if (std::isnan(value) || value == last) continue;
    if (!is_date(value)) return Digits::other;
    last = value;
  }
  return std::isnan(last) ? Digits::no_values : Digits::dates;
}

void add_offsets(const Times& times, std::vector<double>& offsets) {
  for (Index row = 0; times.form == Time::Form::with_offset && row < times.wall.size(); ++row) {
    const double offset = std::round(times.wall.value(row) - times.instants.value(row));
    if (!std::isnan(offset) && std::ranges::find(offsets, offset) == offsets.end()) offsets.push_back(offset);
  }
}

/// Among this rank's rows.
std::vector<double> own_offsets(const Source& source, const std::string& name) {
  const TimeEncoding& encoding = source.time_encoding;
  std::vector<double> offsets;
  if (encoding.own.contains(name)) {
    add_offsets(encoding.times(Column(std::vector{0.0}), name), offsets);
    return offsets;
  }
  for (const Span& chunk : source.chunks) {
    const Column column = source.read(chunk, {name})[name];
    if (column.is_text() && !column.texts().empty() &&
        parse_time(column.texts()[0], {}).form == Time::Form::with_offset)
      add_offsets(encoding.times(column, name), offsets);
  }
  return offsets;
}

}  // namespace

bool has_eight_digit_dates(const Source& source, const Communicator& ranks) {
  constexpr Index few = 16;
  const std::string& time = source.time_encoding.time;
  Digits found = Digits::no_values;
  ranks.collective_try([&] {
    const auto see = [&](Span rows) {
      if (found != Digits::other) found = std::max(found, digits_in(source.read(rows, {time})[time]));
    };
    // A few rows usually spare the reading of all.
    if (source.reads_any_rows && source.rows > few) see({0, few});
    std::ranges::for_each(source.chunks, see);
  });
  return ranks.greatest(static_cast<double>(found)) == static_cast<double>(Digits::dates);
}

OffsetsByColumn offsets_in(const Source& source, const std::vector<std::string>& columns, const Communicator& ranks) {
  OffsetsByColumn all;
  for (const std::string& name : columns) {
    if (!source.has(name)) continue;
    const std::vector<double> offsets =
        ranks.gather_all(ranks.collective_make([&] { return own_offsets(source, name); }));
    if (!offsets.empty()) join_offsets(all, {{name, offsets}});
  }
  return all;
}

void require_offsets_like(const OffsetsByColumn& trained, const Source& source, const Communicator& ranks) {
  constexpr double summer_time = 3600;
  for (const auto& [name, known] : trained) {
    OffsetsByColumn found = offsets_in(source, {name}, ranks);
    for (const double offset : found[name]) {
      // An offset of 0 is more often UTC than a winter.
      const auto is_near = [offset](double own) { return std::fabs(offset - own) <= (offset == 0 ? 0 : summer_time); };
      if (std::ranges::any_of(known, is_near)) continue;
      std::vector<std::string> texts(known.size());
      std::ranges::transform(known, texts.begin(), format_offset);
      throw Error(
          fmt::format("column {} has times at the offset {}, but the model's hours and days are those of {}; fit with "
                      "--time-zone, such as Europe/Paris, or write the times with the offsets of training",
                      in_quotes(name), format_offset(offset), fmt::join(texts, " and ")));
    }
  }
}

}  // namespace tamarack::internal
