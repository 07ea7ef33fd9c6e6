#include "solve/iterative/grid.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tamarack::internal {

Index Grid::nodes() const {
  return std::accumulate(axes.begin(), axes.end(), Index{1},
                         [](Index count, const GridAxis& axis) { return count * axis.size; });
}

Index Grid::stencil_size() const {
  return std::accumulate(axes.begin(), axes.end(), Index{1},
                         [](Index count, const GridAxis& axis) { return count * (2 * axis.reach + 1); });
}

std::vector<Index> Grid::band_strides() const {
  // The band is Σ reach·stride, which is least when the axes that are longest for their reach vary slowest.
  std::vector<std::size_t> order(axes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t axis) { return -axes[axis].reach / (axes[axis].size - 1 + 1e-9); });
  std::vector<Index> strides(axes.size());
  Index stride = 1;
  for (const std::size_t axis : order) strides[axis] = std::exchange(stride, stride * axes[axis].size);
  return strides;
}

Index Grid::bandwidth() const {
  const std::vector<Index> strides = band_strides();
  Index width = 0;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) width += axes[axis].reach * strides[axis];
  return std::min(width, nodes() - 1);
}

double Grid::band_flops() const { return band_bytes() / 8 * static_cast<double>(bandwidth()); }
double Grid::band_bytes() const { return 8 * static_cast<double>(nodes()) * static_cast<double>(bandwidth() + 1); }
double Grid::stencil_bytes() const { return 8 * static_cast<double>(nodes()) * static_cast<double>(stencil_size()); }

std::optional<Grid> grid_of(const Basis& basis, Index term) {
  constexpr Index most_nonzeros = 600;
  constexpr int longest_local_run = 16;
  constexpr int most_free_levels = 64;  // of a by=, which the coarse space then holds
  const Term& layout = basis.formula().terms[term];
  const Shape whole = basis.term_shape(term);
  if (whole.columns == 0 || whole.nonzeros() > most_nonzeros) return std::nullopt;

  // A penalty's structure is the same for every group.
  const std::vector<double> ranges(2 * basis.formula().inputs.size());
  const std::vector<double> state(basis.state_size());
  Grid grid;
  bool has_root = false;
  for (int margin = 0; margin < layout.margins; ++margin) {
    const Shape shape = basis.margin_shape(layout.first_margin + margin);
    const UnitPenalty unit = basis.penalty(layout.first_margin + margin, ranges.data(), state.data());
    // Columns that lie side by side are not neighbours on a circle.
    const bool is_line =
        !std::holds_alternative<CyclicSpline>(basis.formula().margins[layout.first_margin + margin].effect);
    if (unit.is_diagonal()) {
      if (shape.runs > 1) return std::nullopt;
      const int width = static_cast<int>(shape.width);
      grid.axes.push_back({unit.size, width, width - 1, margin,
                           std::min(unit.null_dimension.value_or(1), most_free_levels),
                           is_line && width > 1 && width < unit.size});
      continue;
    }
    has_root = true;
    for (const SparseRows& factor : unit.root[0].factors) {
      const int run = static_cast<int>(factor.rows[0].values.size());
      const int width = unit.root[0].factors.size() == 1 ? static_cast<int>(shape.width) : run;
      const int reach = std::max(run, width) - 1;
      grid.axes.push_back({factor.columns, width, reach, margin,
                           std::min(unit.null_dimension.value_or(4), factor.columns),
                           is_line && reach < longest_local_run && width < factor.columns});
    }
  }
  return has_root || !whole.is_dense() ? std::optional(grid) : std::nullopt;
}

}  // namespace tamarack::internal
