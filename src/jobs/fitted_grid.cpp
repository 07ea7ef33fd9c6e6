#include "jobs/fitted_grid.hpp"

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "io/hdf5/column.hpp"

namespace tamarack::internal {
namespace {

/// HDF5's and netCDF's own, and those of the packing that reading has undone.
bool describes_storage(const std::string& attribute) {
  constexpr std::string_view names =
      "CLASS NAME DIMENSION_LIST DIMENSION_LABELS REFERENCE_LIST scale_factor add_offset missing_value valid_range "
      "valid_min valid_max";
  return attribute.starts_with('_') || std::ranges::count(split(names, ' '), attribute) > 0;
}

/// In the type that they came in, unless some are missing.
Column without_fill(const Column& values) {
  for (Index i = 0; !values.is_text() && i < values.size(); ++i) {
    if (std::isnan(values.value(i))) return map_values(values, [](double value) { return value; });
  }
  return values;
}

class GridReader {
 public:
  explicit GridReader(const DataFile& data)
      : file_(data.path()), group_(data.reader()->group()), grid_(data.reader()->grid().value_or(ArrayGrid())) {}

  [[nodiscard]] ModelGrid::KeyAxis key_axis(const ArrayGrid::Axis& axis, const GroupKeys& keys) const {
    const std::string name = hdf5::key_of_axis(group_, axis.name);
    const Index key = std::ranges::find(keys.columns, name) - keys.columns.begin();
    ArrayGrid line = grid_;
    for (ArrayGrid::Axis& other : line.axes) other.size = other.name == axis.name ? other.size : 1;
    const hdf5::GridColumn stored(file_, group_, name, grid_);
    return place_labels({axis, key, {}, !stored.is_index()}, stored.read(file_, line, {0, axis.size}), keys);
  }

  [[nodiscard]] std::string attribute(const std::string& variable, const std::string& name) const {
    return group_.has_member(variable) ? group_.member(variable).text_attribute(name) : "";
  }

  /// Whether the grid then has the variable. It does not take one that changes with time, or that it cannot read.
  bool add_variable(ModelGrid& kept, const std::string& name) const {
    if (kept.variable(name) != nullptr) return true;
    if (!group_.has_member(name) || group_.is_non_coordinate(name)) return false;
    try {
      const hdf5::Object stored = group_.member(name);
      if (stored.is_group() || is_bare_dimension(stored)) return false;
      std::vector<ArrayGrid::Axis> axes = dimensions_of(stored);
      if (axes.size() == 1 && std::ranges::count(grid_.axes, name, &ArrayGrid::Axis::name) > 0) axes[0].name = name;
      const auto is_unusable = [&](const ArrayGrid::Axis& axis) {
        return axis.name.empty() || axis.name == grid_.axes[grid_.time_axis].name;
      };
      if (std::ranges::any_of(axes, is_unusable)) return false;
      kept.variables.push_back({name, axes, without_fill(read_column(file_, stored, {})), attributes_of(stored)});
    } catch (const Error&) {
      return false;  // the fit did not need it
    }
    return true;
  }

 private:
  static std::map<std::string, Labels> attributes_of(const hdf5::Object& variable) {
    std::map<std::string, Labels> attributes;
    for (const std::string& name : variable.attributes()) {
      if (describes_storage(name)) continue;
      const hdf5::Object stored = variable.attribute(name);
      const H5T_class_t kind = H5Tget_class(stored.type().id());
      if (const std::string text = variable.text_attribute(name); !text.empty()) attributes[name] = {{}, {text}};
      if ((kind == H5T_INTEGER || kind == H5T_FLOAT) && stored.count(0) > 0)
        attributes[name] = {stored.numbers<double>(), {}};
    }
    return attributes;
  }

  hdf5::InputFile file_;
  const hdf5::Object& group_;
  ArrayGrid grid_;
};

}  // namespace

ModelGrid::KeyAxis place_labels(ModelGrid::KeyAxis own, const Column& coordinates, const GroupKeys& keys) {
  const Column column = coordinates.as_labels();
  std::vector<double> values(own.axis.size);
  for (Index place = 0; place < own.axis.size; ++place) values[place] = column.value(place);
  const std::vector<std::int32_t> labels = keys.labels.at(own.key).locate(labels_of(column, values));
  own.places.assign(keys.labels[own.key].size(), -1);
  for (Index place = 0; place < own.axis.size; ++place) {
    if (labels[place] >= 0) own.places[labels[place]] = place;
  }
  return own;
}

std::shared_ptr<const ModelGrid> fitted_grid(const DataFile& data, const Model& model) {
  if (data.reader() == nullptr) return nullptr;
  const std::optional<ArrayGrid>& grid = data.reader()->grid();
  if (!grid) return nullptr;
  const GridReader reader(data);
  const Formula& formula = model.basis.formula();
  ModelGrid kept;
  for (int axis = 0; axis < std::ssize(grid->axes); ++axis) {
    if (axis == grid->time_axis) continue;
    if (std::ranges::count(kept.axes.emplace_back(reader.key_axis(grid->axes[axis], model.keys)).places, -1) > 0)
      return nullptr;
    reader.add_variable(kept, grid->axes[axis].name);
  }
  for (const std::string& name : split(reader.attribute(formula.target, "coordinates"), ' ')) {
    if (reader.add_variable(kept, name)) kept.coordinates += (kept.coordinates.empty() ? "" : " ") + name;
  }
  // Its long form is "MAPPING: COORDINATE COORDINATE ...".
  const std::string mapping = reader.attribute(formula.target, "grid_mapping");
  const auto adds = [&](const std::string& word) { return reader.add_variable(kept, word.substr(0, word.find(':'))); };
  if (std::ranges::all_of(split(mapping, ' '), adds)) kept.grid_mapping = mapping;
  for (std::size_t i = 0; i < kept.variables.size(); ++i) {
    if (!reader.add_variable(kept, kept.variables[i].text("bounds"))) kept.variables[i].attributes.erase("bounds");
  }
  std::vector<std::string> columns{formula.target};
  for (const Input& input : formula.inputs) columns.push_back(input.variable.column);
  for (const std::string& column : columns) {
    if (const std::string units = reader.attribute(column, "units"); !units.empty()) kept.units[column] = units;
  }
  return std::make_shared<const ModelGrid>(std::move(kept));
}

}  // namespace tamarack::internal
