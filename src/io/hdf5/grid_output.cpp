#include "io/hdf5/grid_output.hpp"

#include <array>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/text.hpp"
#include "data/reshape.hpp"
#include "io/hdf5/column.hpp"
#include "io/hdf5/grid.hpp"

namespace tamarack::internal::hdf5 {
namespace {

/// The attributes of CF that name other variables.
constexpr std::array links{"coordinates", "grid_mapping", "bounds", "climatology"};

/// A grid mapping's long form, "crs: x y", has colons among its names.
std::vector<std::string> names_linked(std::string text) {
  std::ranges::replace(text, ':', ' ');
  return split(text, ' ');
}

bool holds_numbers(const Object& object) {
  const H5T_class_t kind = H5Tget_class(object.type().id());
  return kind == H5T_INTEGER || kind == H5T_FLOAT;
}

/// In the type that they are stored in.
std::vector<char> stored_bytes(const Object& object, const Object::Rows& rows) {
  const Handle type = object.type();
  std::vector<char> bytes(object.count(H5Tget_size(type.id()), rows) * H5Tget_size(type.id()));
  object.read(type.id(), bytes.data(), rows);
  return bytes;
}

/// Copies variables with their dimensions, and all that they refer to.
class Copier {
 public:
  Copier(const GridOutput& output, const OutputGroup& root, const std::vector<std::string>& results)
      : output_(output), root_(root), written_(results.begin(), results.end()) {}

  void copy_all(std::vector<std::string> names) {
    while (!names.empty()) {
      const std::string name = names.back();
      names.pop_back();
      const std::string stored = output_.source.is_non_coordinate(name) ? output_.source.path_of(name) : name;
      if (!can_copy(name) || !written_.insert(stored).second) continue;
      const Object variable = output_.source.member(name);
      std::vector<ArrayGrid::Axis> axes = dimensions_of(variable);
      if (axes.size() == 1 && name == output_.time) axes[0] = output_.grid.axes[output_.grid.time_axis];
      copy(variable, stored, axes);
      for (const ArrayGrid::Axis& axis : axes) names.push_back(axis.name);
      for (const char* link : links)
        std::ranges::copy(names_linked(variable.text_attribute(link)), std::back_inserter(names));
      attach_later(stored, axes);
    }
  }

  void attach_later(const std::string& name, const std::vector<ArrayGrid::Axis>& axes) {
    users_.emplace_back(name, axes);
  }

  void attach_scales() {
    std::set<std::string> scales;
    for (const auto& [name, axes] : users_) {
      for (unsigned dimension = 0; dimension < axes.size(); ++dimension) {
        const ArrayGrid::Axis& axis = axes[dimension];
        if (axis.name.empty()) continue;
        if (scales.insert(axis.name).second) make_scale(axis);
        if (name != axis.name) root_.attach(name, dimension, axis.name);
      }
    }
  }

  [[nodiscard]] Span range_of(const ArrayGrid::Axis& axis) const {
    return axis.name == output_.grid.axes[output_.grid.time_axis].name ? output_.times : Span{0, axis.size};
  }

  [[nodiscard]] bool can_copy(const std::string& name) const {
    if (!output_.source.has_member(name)) return false;
    const Object variable = output_.source.member(name);
    if (variable.is_group() || is_bare_dimension(variable) || !(holds_numbers(variable) || variable.is_text()))
      return false;
    if (!output_.joined_times) return true;
    return name == output_.time ? output_.joined_times->size() > 0 : !has_time_axis(dimensions_of(variable));
  }

 private:
  [[nodiscard]] bool has_time_axis(const std::vector<ArrayGrid::Axis>& axes) const {
    return std::ranges::count(axes, output_.grid.axes[output_.grid.time_axis].name, &ArrayGrid::Axis::name) > 0;
  }

  void copy(const Object& variable, const std::string& name, const std::vector<ArrayGrid::Axis>& axes) const {
    Object::Rows box;
    std::vector<hsize_t> shape;
    shape.reserve(axes.size());
    for (const ArrayGrid::Axis& axis : axes) shape.push_back(box.ranges.emplace_back(range_of(axis)).size());
    const bool is_joined = output_.joined_times && has_time_axis(axes);
    if (is_joined) {
      const Column times = take_rows(output_.joined_times.value_or(Column()), list_of(output_.times));
      times.is_text()
          ? root_.add_strings(name, times, shape)
          : root_.add_dataset(name, native_type<double>(), map_values(times, std::identity()).view().data, shape);
      if (!output_.joined_units.empty()) root_.set("units", output_.joined_units, name);
      for (const char* label : {"calendar", "standard_name", "long_name", "axis"}) {
        if (const std::string text = variable.text_attribute(label); !text.empty()) root_.set(label, text, name);
      }
      return;
    }
    if (variable.is_text()) {
      root_.add_strings(name, read_texts(variable, box), shape);
    } else {
      root_.add_dataset(name, Handle(H5Tcopy(variable.type().id()), root_.failure()).id(),
                        stored_bytes(variable, box).data(), shape);
    }
    for (const std::string& label : variable.attributes()) {
      if (label == "CLASS" || label == "NAME" || label == "_Encoding" ||
          (variable.is_text() && label == "_FillValue") || label.starts_with("DIMENSION_") ||
          label.starts_with("_Netcdf4"))
        continue;
      const Object attribute = variable.attribute(label);
      if (const std::string text = variable.text_attribute(label); !text.empty()) root_.set(label, text, name);
      if (holds_numbers(attribute) && attribute.count(0) > 0) {
        root_.add_attribute(name, label, attribute.type().id(), stored_bytes(attribute, {}).data(), attribute.count(0));
      }
    }
  }

  void make_scale(const ArrayGrid::Axis& axis) {
    written_.insert(axis.name).second ? root_.add_dimension(axis.name, range_of(axis).size())
                                      : root_.make_dimension(axis.name);
  }

  const GridOutput& output_;
  const OutputGroup& root_;
  std::set<std::string> written_;
  std::vector<std::pair<std::string, std::vector<ArrayGrid::Axis>>> users_;
};

}  // namespace

void GridOutput::lay_out(const OutputGroup& root, const std::vector<std::string>& results) const {
  Copier copier(*this, root, results);
  std::vector<std::string> wanted{time};
  std::vector<hsize_t> shape;
  for (const ArrayGrid::Axis& axis : grid.axes) {
    wanted.push_back(axis.name);
    shape.push_back(copier.range_of(axis).size());
  }
  std::map<std::string, std::string> attributes;
  for (const char* name : {"units", "coordinates", "grid_mapping"}) {
    attributes[name] = source.has_member(like) ? source.member(like).text_attribute(name) : "";
  }
  std::string& coordinates = attributes["coordinates"];
  if ((time != grid.axes[grid.time_axis].name || source.is_non_coordinate(time)) &&
      std::ranges::count(split(coordinates, ' '), time) == 0) {
    coordinates += (coordinates.empty() ? "" : " ") + time;
  }
  if (joined_times) {
    std::vector<std::string> kept = split(coordinates, ' ');
    std::erase_if(kept, [&](const std::string& name) { return !copier.can_copy(name); });
    coordinates = fmt::format("{}", fmt::join(kept, " "));
  }
  std::ranges::copy(names_linked(coordinates + " " + attributes["grid_mapping"]), std::back_inserter(wanted));
  for (const std::string& result : results) {
    const std::string name = dataset_name(result);
    root.reserve(name, native_type<double>(), shape, false);
    root.add_attribute(name, "_FillValue", native_type<double>(), &missing);
    for (const auto& [attribute, text] : attributes) {
      if (!text.empty() && (attribute != "units" || has_units(result))) root.set(attribute, text, name);
    }
    copier.attach_later(name, grid.axes);
  }
  copier.copy_all(wanted);
  copier.attach_scales();
}

void GridOutput::write(const RowWriter& writer, Index array, Span rows, const double* values) const {
  std::vector<int> order(grid.axes.size());
  std::iota(order.begin(), order.end(), 0);
  ArrayGrid::Box whole;
  for (const ArrayGrid::Axis& axis : grid.axes) whole.push_back({0, axis.size});
  whole[grid.time_axis] = times;
  const std::vector<Index> file_strides = ArrayGrid::strides_in(whole, order);
  for (const ArrayGrid::Box& box : grid.boxes_of(rows)) {
    const std::vector<Index> strides = ArrayGrid::strides_in(box, grid.table_order());
    const Span own = box[grid.time_axis];
    const double* first =
        std::exchange(values, values + strides[grid.table_order()[0]] * box[grid.table_order()[0]].size());
    ArrayGrid::Box kept = box;
    kept[grid.time_axis] = {std::max(own.begin, times.begin), std::min(own.end, times.end)};
    if (kept[grid.time_axis].size() <= 0) continue;
    first += kept[grid.time_axis].begin - own.begin;
    std::vector<double> stored;
    const std::vector<Index> offsets = ArrayGrid::offsets_in(kept, order, strides);
    stored.reserve(offsets.size());
    for (const Index offset : offsets) stored.push_back(first[offset]);

    // The values are adjacent in the file from the last axis that the box does not fill.
    std::vector<int> outer = order;
    while (outer.size() > 1 && kept[outer.back()].size() == whole[outer.back()].size()) outer.pop_back();
    outer.pop_back();
    Index corner = 0;
    for (const int axis : order) corner += (kept[axis].begin - whole[axis].begin) * file_strides[axis];
    const std::vector<Index> starts = ArrayGrid::offsets_in(kept, outer, file_strides);
    const Index length = std::ssize(stored) / std::ssize(starts);
    for (Index i = 0; i < std::ssize(starts); ++i)
      writer.write(array, {corner + starts[i], corner + starts[i] + length}, &stored[i * length]);
  }
}

}  // namespace tamarack::internal::hdf5
