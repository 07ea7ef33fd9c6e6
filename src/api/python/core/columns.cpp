#include "api/python/core/columns.hpp"

#include <tamarack/error.hpp>
#include <tamarack/text.hpp>

namespace tamarack::internal::python {
namespace {

/// Labels are text in files. A wall clock in a stated zone is placed by the order of its rows, and times with a zone
/// of their own keep their hours through their offsets.
bool needs_text(const Clock& clock, DateUse use) {
  return clock.is_date && (use.as_labels || clock.zone.empty() == use.has_zone);
}

Column as_seconds(const Column& counts, double per_second) {
  if (counts.storage() != Storage::int64 || per_second <= 1)
    return map_values(counts, [=](double count) { return count * std::round(1 / per_second); });
  // Nanoseconds since 1970 are too long for a double.
  const auto seconds = allocate<HostArray<double>>("seconds", counts.size());
  const auto* values = static_cast<const std::int64_t*>(counts.view().data);
  const auto step = static_cast<std::int64_t>(per_second);
  for_host_parts("count_seconds", counts.size(), [&](int /*part*/, Span rows) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      const std::int64_t whole = values[row] / step;
      const double rest = static_cast<double>(values[row] - whole * step) / per_second;
      seconds(row) = values[row] == not_a_time ? missing : static_cast<double>(whole) + rest;
    }
  });
  return column_of(seconds);
}

/// Of an instant, in a zone or at a fixed offset.
std::function<double(double)> offsets_of(const std::string& zone) {
  if (const Time epoch = parse_time("1970-01-01T00:00" + zone, {}); epoch.form == Time::Form::with_offset)
    return [offset = epoch.wall - epoch.value](double /*instant*/) { return offset; };
  return [rules = TimeZone(zone)](double instant) { return std::round(rules.wall_at(instant) - instant); };
}

Column as_iso_text(const Column& seconds, const std::string& zone) {
  const auto offset_at = zone.empty() ? nullptr : offsets_of(zone);
  std::unordered_map<double, std::int32_t> known;
  TextColumnBuilder texts;
  std::vector<std::int32_t> codes(seconds.size(), -1);
  for (Index row = 0; row < seconds.size(); ++row) {
    const double time = seconds.value(row);
    if (std::isnan(time)) continue;
    const auto [entry, is_new] = known.try_emplace(time, known.size());
    codes[row] = entry->second;
    if (!is_new) continue;
    const double offset = offset_at ? offset_at(time) : 0;
    std::string text = format_time(time + offset, Calendar::proleptic_gregorian);
    if (offset_at) text += (text.find('T') == std::string::npos ? "T00:00:00" : "") + format_offset(offset);
    texts.add(text);
  }
  return decoded(std::move(texts).finish(), Column(std::move(codes)), "");
}

}  // namespace

Column decoded(const Column& dictionary, const Column& codes, const std::string& name) {
  const ColumnView& view = codes.view();
  const auto entry_of = [&](Index row) -> Index {
    const double code = view.value(row);
    if (code >= static_cast<double>(dictionary.size()))
      throw Error("column " + in_quotes(name) + " has a code past its dictionary");
    return code >= 0 ? static_cast<Index>(code) : -1;
  };
  if (!dictionary.is_text()) {
    Column numbers;
    dictionary.view().visit([&]<class T>(const T* values) {
      using Wide = std::conditional_t<std::is_same_v<T, std::int32_t>, std::int64_t, T>;
      numbers = gathered<Wide>(codes.size(), [&](Index row) -> Wide {
        const Index entry = entry_of(row);
        return entry < 0 || std::isnan(dictionary.view().decode(values[entry])) ? gap<Wide>() : values[entry];
      });
    });
    return numbers;
  }
  // Only the texts that are used remain, each once.
  constexpr std::int32_t unseen = -2;
  std::vector<std::int32_t> renumbered(dictionary.size(), unseen);
  std::unordered_map<std::string_view, std::int32_t> known;
  std::vector<std::string> texts;
  std::vector<std::int32_t> own(codes.size(), -1);
  for (Index row = 0; row < codes.size(); ++row) {
    const Index entry = entry_of(row);
    if (entry < 0) continue;
    if (renumbered[entry] == unseen) {
      const double code = dictionary.value(entry);
      renumbered[entry] = -1;
      if (std::isnan(code)) continue;
      const std::string& text = dictionary.texts()[static_cast<std::size_t>(code)];
      const auto [place, is_new] = known.try_emplace(text, texts.size());
      if (is_new) texts.push_back(text);
      renumbered[entry] = place->second;
    }
    own[row] = renumbered[entry];
  }
  return {std::move(own), std::move(texts)};
}

TimeUnits units_of(const Clock& clock, DateUse use) {
  if (!clock.is_date) return clock.units;
  if (needs_text(clock, use)) return {};
  return clock.zone.empty() ? TimeUnits::of_text(false) : TimeUnits{"seconds since 1970-01-01", "proleptic_gregorian"};
}

Column with_times(const Column& column, const Clock& clock, DateUse use) {
  if (clock.per_second == 0) return column;
  const Column seconds = as_seconds(column, clock.per_second);
  return needs_text(clock, use) ? as_iso_text(seconds, clock.zone) : seconds;
}

}  // namespace tamarack::internal::python
