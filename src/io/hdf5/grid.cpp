#include "io/hdf5/grid.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hdf5_hl.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/labels.hpp"
#include "data/missing_values.hpp"
#include "data/reshape.hpp"
#include "io/hdf5/column.hpp"
#include "time/time.hpp"

namespace tamarack::internal::hdf5 {
namespace {

using Axes = std::vector<ArrayGrid::Axis>;

std::string last_name_of(hid_t object) {
  const std::string whole = path_in_file(object);
  return whole.substr(whole.rfind('/') + 1);
}

int place_of(const Axes& axes, const std::string& name) {
  const auto found = std::ranges::find(axes, name, &ArrayGrid::Axis::name);
  return found == axes.end() ? -1 : static_cast<int>(found - axes.begin());
}

/// The earliest axes that have these lengths in this order, or the latest. It is short if there are none.
std::vector<int> match_lengths(const Axes& axes, const Axes& own, bool latest) {
  std::vector<int> places;
  for (int i = 0; i < std::ssize(axes) && places.size() < own.size(); ++i) {
    const int axis = latest ? static_cast<int>(axes.size()) - 1 - i : i;
    if (axes[axis].size == own[latest ? own.size() - 1 - places.size() : places.size()].size) places.push_back(axis);
  }
  if (latest) std::ranges::reverse(places);
  return places;
}

/// A 32-bit 0.1 is 0.1, even where it was widened since.
double as_written(double value, bool narrow) {
  constexpr std::size_t many_digits = 14;
  const bool widened =
      std::fabs(value) < 1e38 && static_cast<float>(value) == value && format_number(value).size() > many_digits;
  return narrow || widened ? parse_number(fmt::format("{}", static_cast<float>(value))).value_or(value) : value;
}

std::optional<Column> as_keys(const InputFile& file, const Object& dataset) {
  return coordinates_as_keys(read_column(file, dataset, {}),
                             {dataset.text_attribute("units"), dataset.text_attribute("calendar")});
}

/// Of the axes of CF's time(station, obs), the one that is not the stations': they have the variable with a `cf_role`,
/// or else are alone in having variables of their own. -1 if nothing tells.
int axis_of_observations(const Object& group, const Axes& axes, const std::vector<int>& candidates) {
  std::vector<int> without_role = candidates;
  std::vector<int> without_variables = candidates;
  for (const std::string& name : group.members()) {
    const Object member = group.member(name);
    if (H5Iget_type(member.id()) != H5I_DATASET || is_bare_dimension(member)) continue;
    const Axes own = dimensions_of(member);
    if (own.size() != 1) continue;
    if (member.has_attribute("cf_role")) std::erase(without_role, place_of(axes, own[0].name));
    // A coordinate may merely count the observations.
    if (name != own[0].name || member.is_text()) std::erase(without_variables, place_of(axes, own[0].name));
  }
  if (candidates.size() != 2) return -1;
  if (without_role.size() == 1) return without_role[0];
  return without_variables.size() == 1 ? without_variables[0] : -1;
}

}  // namespace

std::optional<Column> coordinates_as_keys(Column coordinates, const TimeUnits& units) {
  const Storage storage = coordinates.storage();
  TimeEncoding time_encoding{"", {{"", units}}};
  time_encoding.knows_rarer_dates = false;  // stored models have such keys as numbers
  if (!coordinates.is_text() && time_encoding.times(coordinates, "").are_dates()) {
    coordinates = time_encoding.times(coordinates, "").as_text();
  } else if (storage <= Storage::float32) {
    coordinates = map_values(coordinates, [&](double value) { return as_written(value, storage == Storage::float32); });
  }
  const Column labels = without_blanks(coordinates.as_labels());
  std::vector<double> values;
  for (Index i = 0; i < labels.size() && std::isfinite(labels.value(i)); ++i) values.push_back(labels.value(i));
  return sorted_distinct({values, {}}).size() == labels.size() ? std::optional(coordinates) : std::nullopt;
}

Axes dimensions_of(const Object& dataset) {
  Axes axes;
  for (const Index size : dataset.shape()) {
    const auto dimension = static_cast<unsigned>(axes.size());
    std::string name;
    if (dimension == 0 && dataset.text_attribute("CLASS") == "DIMENSION_SCALE") name = last_name_of(dataset.id());
    if (name.empty() && dataset.has_attribute("DIMENSION_LIST")) {
      const H5DS_iterate_t take_first = [](hid_t /*dataset*/, unsigned /*dimension*/, hid_t scale,
                                           void* found) -> herr_t {
        *static_cast<std::string*>(found) = last_name_of(scale);
        return 1;
      };
      check(H5DSiterate_scales(dataset.id(), dimension, nullptr, take_first, &name), dataset.failure());
    }
    if (name.empty() && dataset.has_attribute("DIMENSION_LABELS")) {
      const std::vector<std::string> labels = dataset.attribute("DIMENSION_LABELS").texts();
      if (dimension < labels.size()) name = labels[dimension];
    }
    axes.push_back({name, size});
  }
  if (dataset.is_spelt_out()) axes.pop_back();
  return axes;
}

bool is_bare_dimension(const Object& dataset) {
  return dataset.text_attribute("NAME").starts_with("This is a netCDF dimension but not");
}

Column read_own_rows(const InputFile& file, const Object& dataset, Span rows) {
  return is_bare_dimension(dataset) ? Column(list_of(rows)) : read_column(file, dataset, rows);
}

std::string key_of_axis(const Object& group, const std::string& axis) {
  return group.is_non_coordinate(axis) ? axis + "_index" : axis;
}

std::optional<ArrayGrid> find_grid(const Object& group, const std::vector<std::string>& names,
                                   const std::string& time) {
  std::vector<std::pair<std::string, Axes>> arrays;
  const auto add = [&](const std::string& name) {
    if (!group.has_member(name)) return;
    if (const Object member = group.member(name); !member.is_group()) arrays.emplace_back(name, dimensions_of(member));
  };
  add(time);
  std::ranges::for_each(names, add);
  std::ranges::stable_sort(arrays, std::greater(), [](const auto& array) { return array.second.size(); });
  if (arrays.empty()) return std::nullopt;
  ArrayGrid grid{arrays[0].second.size() > 1 ? arrays[0].second : Axes()};
  for (const auto& array : arrays) {
    for (const ArrayGrid::Axis& axis : array.second) {
      if (!axis.name.empty() && place_of(grid.axes, axis.name) < 0) grid.axes.push_back(axis);
      // As in NumPy, a length of 1 gives way.
      const auto place = static_cast<std::size_t>(&axis - array.second.data());
      if (array.second.size() == grid.axes.size() && grid.axes[place].name.empty() && grid.axes[place].size == 1)
        grid.axes[place].size = axis.size;
    }
  }
  if (grid.axes.size() < 2) return std::nullopt;

  std::vector<std::string> axis_names;
  std::vector<bool> unnamed;
  double rows = 1;
  for (ArrayGrid::Axis& axis : grid.axes) {
    unnamed.push_back(axis.name.empty());
    if (axis.name.empty()) axis.name = fmt::format("dim_{}", axis_names.size());
    if (std::ranges::count(axis_names, axis.name) > 0)
      throw Error(group.member(arrays[0].first).name() + " has the dimension " + in_quotes(axis.name) + " twice");
    axis_names.push_back(axis.name);
    rows *= std::max(1.0, static_cast<double>(static_cast<hsize_t>(axis.size)));
  }
  if (rows > 1e13) throw Error(group.name() + " has a grid of more values than the limit of 10^13");
  grid.time_axis = place_of(grid.axes, time);
  if (grid.time_axis < 0 && group.has_member(time) && !group.member(time).is_group()) {
    const std::vector<int> own = axes_of(grid, group.member(time), time);
    grid.time_axis = own.size() == 1 ? own[0] : axis_of_observations(group, grid.axes, own);
    if (grid.time_axis >= 0 && unnamed[grid.time_axis]) grid.axes[grid.time_axis].name = time;
  }
  if (grid.time_axis < 0 && group.has_member(time) && !group.member(time).is_group() &&
      dimensions_of(group.member(time)).size() == 2) {
    throw Error(group.member(time).name() +
                " has two dimensions, and nothing tells which is that of the stations; give their names' variable the "
                "attribute cf_role");
  }
  if (grid.time_axis < 0) {
    throw Error(fmt::format("{} has {} dimensions, so it is a grid, and --time must name its time axis{}",
                            group.member(arrays[0].first).name(), grid.axes.size(),
                            suggest(time.empty() ? "time" : time, axis_names)));
  }
  // Where no array has all the axes, the time comes first, as CF advises.
  if (arrays[0].second.size() < grid.axes.size()) {
    const auto time_axis = grid.axes.begin() + std::exchange(grid.time_axis, 0);
    std::rotate(grid.axes.begin(), time_axis, time_axis + 1);
  }
  return grid;
}

std::vector<int> axes_of(const ArrayGrid& grid, const Object& dataset, const std::string& name) {
  Axes own = dimensions_of(dataset);
  if (own.size() == 1 && own[0].name.empty() && place_of(grid.axes, name) >= 0) own[0].name = name;
  std::vector<int> places;
  for (const ArrayGrid::Axis& axis : own) places.push_back(place_of(grid.axes, axis.name));
  if (std::ranges::count(places, -1) > 0 && own.size() == grid.axes.size()) {
    for (int axis = 0; axis < std::ssize(own); ++axis)
      places[axis] = own[axis].size == 1 && grid.axes[axis].size != 1 ? -1 : axis;
  } else if (std::ranges::count(places, -1) > 0) {
    places = match_lengths(grid.axes, own, false);
    if (places != match_lengths(grid.axes, own, true) && places.size() == own.size()) {
      throw Error(dataset.name() +
                  " fits more than one axis of the grid by its length; attach dimension scales or labels to say which");
    }
  }
  bool fits = places.size() == own.size();
  for (std::size_t i = 0; fits && i < own.size(); ++i) {
    fits = places[i] < 0 || (grid.axes[places[i]].size == own[i].size && std::ranges::count(places, places[i]) == 1);
  }
  if (fits) return places;
  std::vector<Index> lengths(grid.axes.size());
  std::ranges::transform(grid.axes, lengths.begin(), &ArrayGrid::Axis::size);
  throw Error(
      fmt::format("{} has the shape {}, which does not fit the grid's {}", dataset.name(), dataset.shape(), lengths));
}

GridColumn::GridColumn(const InputFile& file, const Object& group, const std::string& name, const ArrayGrid& grid) {
  Axes keys_of_axes = grid.axes;
  for (ArrayGrid::Axis& own : keys_of_axes) own.name = key_of_axis(group, own.name);
  const int axis = place_of(keys_of_axes, name);
  if (group.has_member(name)) {
    Object dataset = group.member(name);
    if (dataset.is_group()) throw Error(dataset.name() + " is a group, not an array");
    axes_ = axes_of(grid, dataset, name);
    const bool is_key = axes_ == std::vector{axis} && axis != grid.time_axis;
    if (!is_bare_dimension(dataset) && !is_key) {
      dataset_.emplace(std::move(dataset));
      return;
    }
    if (const auto keys = is_bare_dimension(dataset) ? std::nullopt : as_keys(file, dataset)) {
      coordinates_ = *keys;
      return;
    }
  }
  if (axis < 0) throw Error(in_quotes(name) + " is no axis of the grid in " + group.name());
  axes_ = {axis};
  is_index_ = true;
  require_memory("the axis " + in_quotes(name), 8.0 * static_cast<double>(grid.axes[axis].size), usable_memory());
  coordinates_ = Column(list_of({0, grid.axes[axis].size}));
}

Column GridColumn::read(const InputFile& file, const ArrayGrid& grid, Span rows) const {
  std::vector<int> order = axes_;
  std::erase(order, -1);
  std::vector<Column> parts;
  for (const ArrayGrid::Box& box : grid.boxes_of(rows)) {
    std::vector<Span> ranges;
    ranges.reserve(axes_.size());
    for (const int axis : axes_) ranges.push_back(axis < 0 ? Span{0, 1} : box[axis]);
    const Column stored =
        dataset_ ? read_column(file, *dataset_, Object::Rows(ranges)) : take_rows(coordinates_, list_of(ranges[0]));
    parts.push_back(take_box(stored, box, grid.table_order(), ArrayGrid::strides_in(box, order)));
  }
  return parts.empty() ? Column(std::vector<double>()) : concatenate(parts);
}

}  // namespace tamarack::internal::hdf5
