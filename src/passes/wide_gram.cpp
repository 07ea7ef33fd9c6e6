#include "passes/wide_gram.hpp"

#include "core/device_blas.hpp"
#include "passes/gram.hpp"

namespace tamarack::internal {
namespace {

/// Writes √W·[Φ, y] for some positions to the columns of a panel of zeros, a tile per item.
struct PanelTask {
  Design design;
  Index group;
  Span positions;
  Matrix<double> panel;

  KOKKOS_FUNCTION Tile scratch(Arena& arena) const { return {design.layout, arena}; }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Tile& tile, Index item) const {
    const Layout& layout = design.layout;
    const Index done = item * layout.tile_rows;
    const auto count = static_cast<int>(lesser<Index>(layout.tile_rows, positions.size() - done));
    design.load_weighted(worker, tile, group, positions.begin + done, count);
    worker.each(count, [&](int row) {
      tile.for_nonzeros(layout, row, [&](Index column, double value) { panel(column, done + row) = value; });
      panel(layout.size, done + row) = tile.slot(layout.target_slot())[row];
    });
  }
};

}  // namespace

bool suits_wide_grams(const Layout& layout) {
  return team_threads > 1 && layout.dense_slots >= DeviceBlas::smallest && 2 * layout.dense_slots >= layout.size;
}

void accumulate_wide_grams(Workers& workers, const Design& design, const Segments& segments,
                           const Matrix<double>& grams) {
  const ExecutionSpace& space = workers.space();
  const DeviceBlas blas(space);
  const int size = design.layout.size + 1;
  const int side = gram_side(design.layout.size);
  // As large as the factor's work space, which is not in use now.
  const int length = 2 * side;
  const auto panel = allocate<Matrix<double>>("panel", size, length);
  const auto list = on_host(space, segments.on_device());
  for (Index item = 0; item < segments.size(); ++item) {
    const Segment& segment = list(item);
    double* gram = row_of(grams, segment.member);
    if (!segment.adds && segment.output == segment.member)
      Kokkos::deep_copy(space, Array<double>(gram, grams.extent(1)), 0);
    for (const Span& positions : cut_evenly(segment.positions, length)) {
      Kokkos::deep_copy(space, panel, 0);
      workers.run("panel", divide_up(positions.size(), design.layout.tile_rows),
                  PanelTask{design, segment.group, positions, panel});
      blas.add_products(size, static_cast<int>(positions.size()), panel.data(), length, gram, side);
    }
    for_lower_triangle(
        "mirror", space, 0, size, KOKKOS_LAMBDA(Index i, Index j) { gram[j * side + i] = gram[i * side + j]; });
  }
  space.fence();
}

}  // namespace tamarack::internal
