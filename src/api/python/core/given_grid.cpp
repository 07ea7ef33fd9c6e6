#include "api/python/core/given_grid.hpp"

#include "api/python/core/values.hpp"
#include "io/hdf5/grid.hpp"
#include "jobs/fitted_grid.hpp"

namespace tamarack::internal::python {
namespace {

std::vector<ArrayGrid::Axis> axes_from_python(nb::handle sizes) {
  std::vector<ArrayGrid::Axis> axes;
  for (const auto& entry : nb::cast<nb::dict>(sizes))
    axes.push_back({from_python(entry.first), nb::cast<Index>(entry.second)});
  return axes;
}

}  // namespace

GivenGrid::GivenGrid(nb::handle given) {
  for (const nb::handle variable : given.attr("variables")) {
    GridVariable own{from_python(variable.attr("name")), axes_from_python(variable.attr("sizes")), {}};
    for (const auto& entry : nb::cast<nb::dict>(variable.attr("attributes")))
      own.attributes[from_python(entry.first)] = {{}, {from_python(entry.second)}};
    values_.emplace_back(variable.attr("column"), own.name);
    grid_.variables.push_back(std::move(own));
  }
  for (const ArrayGrid::Axis& axis : axes_from_python(given.attr("sizes"))) grid_.axes.push_back({axis, 0, {}, false});
  for (const auto& entry : nb::cast<nb::dict>(given.attr("units")))
    grid_.units[from_python(entry.first)] = from_python(entry.second);
  grid_.coordinates = from_python(given.attr("coordinates"));
}

std::vector<CellAxis> GivenGrid::add_keys(Table& table) {
  for (std::size_t i = 0; i < values_.size(); ++i)
    grid_.variables[i].values = with_times(values_[i].read(), values_[i].clock(), {});
  Index run = table.rows();  // of rows with one key
  for (ModelGrid::KeyAxis& own : grid_.axes) {
    const Index size = own.axis.size;
    const GridVariable* variable = grid_.variable(own.axis.name);
    const std::optional<Column> keys =
        variable == nullptr
            ? std::nullopt
            : hdf5::coordinates_as_keys(variable->values, {variable->text("units"), variable->text("calendar")});
    own.has_coordinates = keys.has_value();
    axes_.push_back({own.axis.name, size, own.has_coordinates, keys.value_or(Column(list_of({0, size})))});
    run /= std::max<Index>(size, 1);
    std::vector<std::int32_t> places(table.rows());
    for (Index row = 0; row < table.rows(); row += run)
      std::fill_n(places.begin() + row, run, static_cast<std::int32_t>(row / run % size));
    table.add(own.axis.name, decoded(axes_.back().coordinates, Column(std::move(places)), own.axis.name));
  }
  return axes_;
}

std::shared_ptr<const ModelGrid> GivenGrid::kept_by(const GroupKeys& keys) const {
  ModelGrid grid = grid_;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    grid.axes[i].key = std::ranges::find(keys.columns, axes_[i].name) - keys.columns.begin();
    grid.axes[i] = place_labels(grid.axes[i], axes_[i].coordinates, keys);
    if (std::ranges::count(grid.axes[i].places, -1) > 0) return nullptr;
  }
  return std::make_shared<const ModelGrid>(std::move(grid));
}

}  // namespace tamarack::internal::python
