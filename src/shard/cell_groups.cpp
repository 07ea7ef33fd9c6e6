#include "shard/cell_groups.hpp"

namespace tamarack::internal {

std::optional<Grouping> group_cells(const Source& source, const std::vector<std::string>& keys,
                                    const std::function<Grouping(const Table&)>& group) {
  const std::vector<CellAxis>& axes = source.cell_axes;
  const auto is_key = [&](const CellAxis& axis) {
    return axis.coordinates.size() == axis.length && std::ranges::count(keys, axis.name) > 0;
  };
  if (source.rows == 0 || axes.empty() || axes.size() != keys.size() || !std::ranges::all_of(axes, is_key))
    return std::nullopt;
  Index cells = 1;
  for (const CellAxis& axis : axes) cells *= axis.length;
  Table table(cells);
  Index stride = cells;
  for (const CellAxis& axis : axes) {
    stride /= axis.length;
    std::vector<Index> places = list_of({0, cells});
    for (Index& place : places) place = place / stride % axis.length;
    table.add(axis.name, without_blanks(take_rows(axis.coordinates, places)));
  }
  Grouping grouping = group(table);
  if (grouping.order.size() > 0) return std::nullopt;
  const Index times = source.rows / cells;
  for (Span& rows : grouping.groups) rows = {rows.begin * times, rows.end * times};
  grouping.without_key *= times;
  grouping.unknown *= times;
  return grouping;
}

}  // namespace tamarack::internal
