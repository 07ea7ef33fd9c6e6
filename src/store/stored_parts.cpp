#include "store/stored_parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tamarack/config.h>
#include <tamarack/error.hpp>
#include <unistd.h>

#include "core/text.hpp"

namespace tamarack::internal {

using hdf5::Object;
using hdf5::OutputGroup;

std::string stored_path(const std::string& path, const std::string& kind) {
  if (hdf5::is_hdf5(path)) return path;
  if (access(path.c_str(), R_OK) != 0) throw_system_error("read", describe_path(path));
  throw Error(describe_path(path) + " is not a Tamarack " + kind + ": it is not an HDF5 file");
}

int stored_version(const Object& root, const std::string& kind, const std::string& attribute) {
  if (!root.has_attribute(attribute))
    throw Error(root.name() + " is not a Tamarack " + kind + ": it has no " + attribute);
  const auto stored = root.attribute(attribute).number<double>();
  if (stored >= 1 && stored <= format_version && stored == std::floor(stored)) return static_cast<int>(stored);
  throw Error(fmt::format("{} has {} {}, and Tamarack {} reads 1 to {}{}", root.name(), attribute, stored,
                          TAMARACK_VERSION, format_version,
                          stored > format_version ? "; it needs a later version of Tamarack" : ""));
}

void require(bool sound, const Object& object, std::string_view flaw) {
  if (!sound) throw Error(fmt::format("the file is damaged: {} {}", object.name(), flaw));
}

Object member_of_shape(const Object& group, const std::string& name, const std::vector<Index>& shape) {
  Object dataset = group.member(name);
  require(dataset.shape() == shape, dataset, fmt::format("must have the shape {}", shape));
  return dataset;
}

void save_labels(const OutputGroup& group, const std::string& name, const Labels& labels) {
  labels.is_text() ? group.add(name, labels.texts) : group.add(name, labels.numbers);
}

Labels stored_labels(const Object& dataset) {
  return dataset.is_text() ? Labels{{}, dataset.texts()} : Labels{dataset.numbers<double>(), {}};
}

void save_options(const OutputGroup& group, const FitOptions& options, bool with_machine) {
  for (const Option& option : option_schema()) {
    const auto save = [&]<class T>(const T& value) {
      if constexpr (std::is_same_v<T, std::vector<std::string>>) {
        group.add(option.name, value);
      } else if constexpr (!std::is_same_v<T, std::monostate>) {
        group.set(option.name, std::conditional_t<std::is_same_v<T, bool>, std::int32_t, T>(value));
      }
    };
    if (with_machine || !option.describes_machine) std::visit(save, option.value_in(options));
  }
}

FitOptions load_options(const Object& group, int version) {
  FitOptions options;
  for (const Option& option : option_schema()) {
    const OptionValue initial = option.value_in({});
    const bool may_be_absent = std::holds_alternative<std::monostate>(initial) || option.describes_machine;
    if (may_be_absent && !group.has_attribute(option.name)) continue;
    OptionValue value = option.in_older_files;
    if (version >= option.since && std::holds_alternative<std::vector<std::string>>(initial)) {
      value = group.member(option.name).texts();
    } else if (version >= option.since) {
      const Object stored = group.attribute(option.name);
      value = std::holds_alternative<std::string>(initial) ? stored.text() : format_number(stored.number<double>());
    }
    require(option.set(options, option, value), group, "has an unknown " + option.name);
  }
  return options;
}

void save_times(const OutputGroup& group, const UnitsByColumn& all, const OffsetsByColumn& offsets) {
  std::vector<std::string> columns;
  std::vector<std::string> units;
  std::vector<std::string> calendars;
  for (const auto& [column, own] : all) {
    columns.push_back(column);
    units.push_back(own.units);
    calendars.push_back(own.calendar);
  }
  group.add("columns", columns);
  group.add("units", units);
  group.add("calendars", calendars);
  if (offsets.empty()) return;
  std::vector<std::string> owners;
  std::vector<double> seconds;
  for (const auto& [column, own] : offsets) {
    owners.insert(owners.end(), own.size(), column);
    seconds.insert(seconds.end(), own.begin(), own.end());
  }
  group.add("offset_columns", owners);
  group.add("offsets", seconds);
}

UnitsByColumn load_units(const Object& group) {
  const std::vector<std::string> columns = group.member("columns").texts();
  const std::vector<std::string> units = member_of_shape(group, "units", {std::ssize(columns)}).texts();
  const std::vector<std::string> calendars = member_of_shape(group, "calendars", {std::ssize(columns)}).texts();
  UnitsByColumn all;
  for (std::size_t i = 0; i < columns.size(); ++i) all[columns[i]] = {units[i], calendars[i]};
  return all;
}

OffsetsByColumn load_offsets(const Object& group) {
  OffsetsByColumn all;
  if (!group.has_member("offset_columns")) return all;
  const std::vector<std::string> owners = group.member("offset_columns").texts();
  const auto seconds = member_of_shape(group, "offsets", {std::ssize(owners)}).numbers<double>();
  for (std::size_t i = 0; i < owners.size(); ++i) {
    require(std::fabs(seconds[i]) < day_seconds, group, "has an offset that cannot be");
    all[owners[i]].push_back(seconds[i]);
  }
  return all;
}

}  // namespace tamarack::internal
