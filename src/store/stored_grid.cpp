#include "store/stored_grid.hpp"

#include <fmt/format.h>

#include "data/reshape.hpp"
#include "io/hdf5/column.hpp"
#include "store/stored_parts.hpp"

namespace tamarack::internal {
namespace {

void save_axes(const hdf5::OutputGroup& group, const std::string& suffix, const std::vector<ArrayGrid::Axis>& axes) {
  std::vector<std::string> names;
  std::vector<Index> lengths;
  for (const ArrayGrid::Axis& axis : axes) {
    names.push_back(axis.name);
    lengths.push_back(axis.size);
  }
  group.add("axes" + suffix, names);
  group.add("lengths" + suffix, lengths);
}

std::vector<ArrayGrid::Axis> load_axes(const hdf5::Object& group, const std::string& suffix) {
  const std::vector<std::string> names = group.member("axes" + suffix).texts();
  const auto lengths = member_of_shape(group, "lengths" + suffix, {std::ssize(names)}).numbers<Index>();
  std::vector<ArrayGrid::Axis> axes;
  for (std::size_t i = 0; i < names.size(); ++i) {
    require(lengths[i] >= 0, group, "has an axis of negative length");
    axes.push_back({names[i], lengths[i]});
  }
  return axes;
}

/// Attributes are datasets too, so that the checksums cover them.
void save_variable(const hdf5::OutputGroup& group, const std::string& suffix, const GridVariable& variable) {
  save_axes(group, suffix, variable.axes);
  const Column& values = variable.values;
  if (values.is_text()) {
    group.add("values" + suffix, variable.texts());
  } else {
    values.view().visit(
        [&](const auto* first) { group.add("values" + suffix, std::vector(first, first + values.size())); });
  }
  std::vector<std::string> names;
  for (const auto& entry : variable.attributes) {
    save_labels(group, fmt::format("attribute{}_{}", suffix, names.size()), entry.second);
    names.push_back(entry.first);
  }
  group.add("attributes" + suffix, names);
}

GridVariable load_variable(const hdf5::InputFile& file, const hdf5::Object& group, const std::string& suffix,
                           const std::string& name) {
  const hdf5::Object stored = group.member("values" + suffix);
  const Column mapped = read_column(file, stored, {});
  GridVariable variable{name, load_axes(group, suffix), take_rows(mapped, list_of({0, mapped.size()}))};
  double count = 1;
  for (const ArrayGrid::Axis& axis : variable.axes) count *= static_cast<double>(axis.size);
  require(count == static_cast<double>(mapped.size()), stored, "does not fill its axes");
  Index number = 0;
  for (const std::string& attribute : group.member("attributes" + suffix).texts())
    variable.attributes[attribute] = stored_labels(group.member(fmt::format("attribute{}_{}", suffix, number++)));
  return variable;
}

}  // namespace

void save_grid(const hdf5::OutputGroup& group, const ModelGrid& grid) {
  group.set("coordinates", grid.coordinates);
  group.set("grid_mapping", grid.grid_mapping);
  std::vector<ArrayGrid::Axis> axes;
  std::vector<Index> keys;
  std::vector<Index> have_coordinates;
  for (const ModelGrid::KeyAxis& own : grid.axes) {
    group.add(fmt::format("places_{}", axes.size()), own.places);
    axes.push_back(own.axis);
    keys.push_back(own.key);
    have_coordinates.push_back(own.has_coordinates ? 1 : 0);
  }
  save_axes(group, "", axes);
  group.add("keys", keys);
  group.add("have_coordinates", have_coordinates);
  std::vector<std::string> columns;
  std::vector<std::string> units;
  for (const auto& entry : grid.units) {
    columns.push_back(entry.first);
    units.push_back(entry.second);
  }
  group.add("columns", columns);
  group.add("units", units);
  std::vector<std::string> names;
  for (const GridVariable& variable : grid.variables) {
    save_variable(group, fmt::format("_{}", names.size()), variable);
    names.push_back(variable.name);
  }
  group.add("variables", names);
}

ModelGrid load_grid(const hdf5::InputFile& file, const hdf5::Object& group, const GroupKeys& keys) {
  ModelGrid grid;
  grid.coordinates = group.attribute("coordinates").text();
  grid.grid_mapping = group.attribute("grid_mapping").text();
  const std::vector<ArrayGrid::Axis> axes = load_axes(group, "");
  const auto own_keys = member_of_shape(group, "keys", {std::ssize(axes)}).numbers<Index>();
  const auto have_coordinates = member_of_shape(group, "have_coordinates", {std::ssize(axes)}).numbers<Index>();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index key = own_keys[i];
    require(key >= 0 && key < std::ssize(keys.columns) && std::ranges::count(own_keys, key) == 1, group,
            "must give each axis a key of its own");
    const hdf5::Object stored = member_of_shape(group, fmt::format("places_{}", i), {keys.labels[key].size()});
    const auto& places =
        grid.axes.emplace_back(ModelGrid::KeyAxis{axes[i], key, stored.numbers<Index>(), have_coordinates[i] != 0})
            .places;
    require(std::ranges::all_of(places, [&](Index place) { return place >= 0 && place < axes[i].size; }), stored,
            "has a place off its axis");
  }
  const std::vector<std::string> columns = group.member("columns").texts();
  const std::vector<std::string> units = member_of_shape(group, "units", {std::ssize(columns)}).texts();
  for (std::size_t i = 0; i < columns.size(); ++i) grid.units[columns[i]] = units[i];
  for (const std::string& name : group.member("variables").texts())
    grid.variables.push_back(load_variable(file, group, fmt::format("_{}", grid.variables.size()), name));
  return grid;
}

}  // namespace tamarack::internal
