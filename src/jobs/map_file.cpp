#include "jobs/map_file.hpp"

#include <set>

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

Labels text_value(const std::string& text) { return {{}, {text}}; }

std::vector<hsize_t> extents_of(const GridVariable& variable) {
  std::vector<hsize_t> shape(variable.axes.size());
  std::ranges::transform(variable.axes, shape.begin(), &ArrayGrid::Axis::size);
  return shape;
}

bool is_same_coordinate(const GridVariable& a, const GridVariable& b) {
  return a.axes.size() == 1 && a.axes[0].name == a.name && a.attributes == b.attributes && a.texts() == b.texts();
}

void add_values(const hdf5::OutputGroup& root, const GridVariable& variable) {
  const std::string name = hdf5::dataset_name(variable.name);
  if (!variable.values.is_text()) {
    return variable.values.view().visit([&]<class T>(const T* values) {
      root.add_dataset(name, hdf5::native_type<T>(), values, extents_of(variable));
    });
  }
  // netCDF's strings are those of varying length.
  const std::vector<std::string> texts = variable.texts();
  std::vector<const char*> values(texts.size());
  std::ranges::transform(texts, values.begin(), [](const std::string& text) { return text.c_str(); });
  root.add_dataset(name, root.text_type(H5T_VARIABLE).id(), static_cast<const void*>(values.data()),
                   extents_of(variable));
}

/// Its attributes and its dimensions. `scales` has the dimensions that exist already.
void describe_variable(const hdf5::OutputGroup& root, const GridVariable& variable, std::set<std::string>& scales) {
  const std::string name = hdf5::dataset_name(variable.name);
  for (const auto& entry : variable.attributes) {
    const Labels& value = entry.second;
    if (value.is_text() && !value.texts[0].empty()) root.set(entry.first, value.texts[0], name);
    if (!value.numbers.empty())
      root.add_attribute(name, entry.first, hdf5::native_type<double>(), value.numbers.data(), value.numbers.size());
  }
  for (unsigned place = 0; place < variable.axes.size(); ++place) {
    const std::string axis = hdf5::dataset_name(variable.axes[place].name);
    if (scales.insert(axis).second) root.add_dimension(axis, variable.axes[place].size);
    if (axis != name) root.attach(name, place, axis);
  }
}

}  // namespace

MapFile::MapFile(const Model& outline, const std::vector<MapLayer>& layers)
    : outline_(outline), coordinates_(outline.grid->variables), offsets_(outline.keys.columns.size()) {
  constexpr Index most_layers = 2000;
  if (std::ssize(layers) > most_layers) {
    throw Error("the model has " + counted(std::ssize(layers), "estimate") + " to map, and the limit is " +
                std::to_string(most_layers) +
                "; write a table, or curves, which has one map for all of a term's levels");
  }
  std::vector<ModelGrid::KeyAxis> axes = outline.grid->axes;
  for (Index key = 0, added = 0; key < std::ssize(offsets_); ++key) {
    if (std::ranges::count(axes, key, &ModelGrid::KeyAxis::key) > 0) continue;
    const Labels& labels = outline.keys.labels[key];
    const ArrayGrid::Axis axis = add_coordinate(GridVariable::coordinate(outline.keys.columns[key], labels), "group");
    axes.insert(axes.begin() + added++, {axis, key, list_of({0, labels.size()})});
  }
  std::vector<ArrayGrid::Axis> cell_axes(axes.size());
  std::ranges::transform(axes, cell_axes.begin(), &ModelGrid::KeyAxis::axis);
  for (auto own = axes.rbegin(); own != axes.rend(); ++own) {
    require_memory("a map of this grid", 8.0 * static_cast<double>(cells_) * static_cast<double>(own->axis.size),
                   usable_memory());
    for (const Index place : own->places) offsets_[own->key].push_back(place * cells_);
    cells_ *= own->axis.size;
  }
  for (const MapLayer& layer : layers) add_maps(layer, cell_axes);
  constexpr std::size_t longest_name = 256;
  std::set<std::string> names;
  for (const GridVariable& coordinate : coordinates_) names.insert(coordinate.name);
  for (const Map& map : maps_) {
    const std::string name = hdf5::dataset_name(map.variable.name);
    if (!names.insert(name).second)
      throw Error("the maps would have two variables named " + in_quotes(name) + "; write a table instead");
    if (name.size() > longest_name)
      throw Error("netCDF takes no name as long as " + in_quotes(name) + "; write a table instead");
  }
}

ArrayGrid::Axis MapFile::add_coordinate(GridVariable coordinate, const std::string& owner) {
  while (true) {
    const auto twin = std::ranges::find(coordinates_, coordinate.name, &GridVariable::name);
    const bool is_grid_axis = std::ranges::any_of(
        outline_.grid->axes, [&](const ModelGrid::KeyAxis& own) { return own.axis.name == coordinate.name; });
    if (twin == coordinates_.end() && !is_grid_axis) return coordinates_.emplace_back(coordinate).axes[0];
    if (!is_grid_axis && std::ranges::count(outline_.keys.columns, coordinate.name) == 0 &&
        is_same_coordinate(*twin, coordinate))
      return twin->axes[0];
    coordinate.axes[0].name = coordinate.name.insert(0, owner + ":");
  }
}

void MapFile::add_maps(const MapLayer& layer, const std::vector<ArrayGrid::Axis>& cell_axes) {
  std::vector<ArrayGrid::Axis> axes;
  axes.reserve(layer.coordinates.size() + cell_axes.size());
  for (const GridVariable& coordinate : layer.coordinates) axes.push_back(add_coordinate(coordinate, layer.term));
  axes.insert(axes.end(), cell_axes.begin(), cell_axes.end());
  const auto add = [&](Statistic statistic, const char* suffix, const char* what, const std::string& units) {
    GridVariable variable{layer.term + ":" + layer.parameter + suffix, axes, {}};
    variable.attributes = {{"_FillValue", {{missing}, {}}},
                           {"long_name", text_value(what + layer.parameter + " of " + layer.term)},
                           {"units", text_value(units)},
                           {"coordinates", text_value(outline_.grid->coordinates)},
                           {"grid_mapping", text_value(outline_.grid->grid_mapping)}};
    maps_.push_back({std::move(variable), layer.estimates, statistic});
  };
  add(Statistic::value, "", "", layer.units);
  if (!outline_.options.covariance) return;
  add(Statistic::se, "_se", "standard error of ", layer.units);
  if (layer.has_p) add(Statistic::p, "_p", "p-value of ", "1");
}

void MapFile::lay_out(const hdf5::OutputGroup& root) const {
  std::set<std::string> scales;
  for (const GridVariable& coordinate : coordinates_) {
    add_values(root, coordinate);
    if (coordinate.axes.size() == 1 && coordinate.axes[0].name == coordinate.name)
      root.make_dimension(*scales.insert(hdf5::dataset_name(coordinate.name)).first);
  }
  for (const GridVariable& coordinate : coordinates_) describe_variable(root, coordinate, scales);
  for (const Map& map : maps_) {
    root.reserve(hdf5::dataset_name(map.variable.name), hdf5::native_type<double>(), extents_of(map.variable), false);
    describe_variable(root, map.variable, scales);
  }
}

Index MapFile::cell_of(Index group) const {
  Index cell = 0;
  for (std::size_t key = 0; key < offsets_.size(); ++key) cell += offsets_[key][outline_.keys.codes[key][group]];
  return cell;
}

void MapFile::write(const hdf5::RowWriter& writer, Span groups, const Estimates& estimates) const {
  std::vector<std::pair<Index, Index>> order;  // each group's cell, and its row of the estimates
  for (Index group = groups.begin; group < groups.end; ++group)
    order.emplace_back(cell_of(group), group - groups.begin);
  std::ranges::sort(order);
  std::vector<Span> runs;
  for (const auto& entry : order) {
    if (runs.empty() || runs.back().end != entry.first) runs.push_back({entry.first, entry.first});
    ++runs.back().end;
  }
  const std::array matrices{estimates.values, estimates.se, estimates.p};
  for (Index array = 0; array < std::ssize(maps_); ++array) {
    const Map& map = maps_[array];
    const HostMatrix<double>& by_group = matrices.at(static_cast<std::size_t>(map.statistic));
    const auto by_level = allocate<HostMatrix<double>>("map", map.estimates.size(), groups.size());
    for (Index i = 0; i < groups.size(); ++i) {
      const double* own = row_of(by_group, order[i].second) + map.estimates.begin;
      for (Index level = 0; level < map.estimates.size(); ++level) by_level(level, i) = own[level];
    }
    const double* next = by_level.data();
    for (Index level = 0; level < map.estimates.size(); ++level) {
      for (const Span& run : runs)
        writer.write(array, {level * cells_ + run.begin, level * cells_ + run.end},
                     std::exchange(next, next + run.size()));
    }
  }
}

void MapFile::fill_gaps(const hdf5::RowWriter& writer) const {
  if (cells_ == outline_.groups()) return;
  std::vector<bool> is_group(cells_ + 1, false);
  is_group[cells_] = true;
  for (Index group = 0; group < outline_.groups(); ++group) is_group[cell_of(group)] = true;
  std::vector<double> unknown;
  for (Span gap; gap.begin < cells_; gap.begin = ++gap.end) {
    while (!is_group[gap.end]) ++gap.end;
    unknown.resize(gap.size(), missing);
    for (Index array = 0; gap.size() > 0 && array < std::ssize(maps_); ++array) {
      for (Index level = 0; level < maps_[array].estimates.size(); ++level)
        writer.write(array, {level * cells_ + gap.begin, level * cells_ + gap.end}, unknown.data());
    }
  }
}

}  // namespace tamarack::internal
