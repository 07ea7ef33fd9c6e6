#include "passes/passes.hpp"

namespace tamarack::internal {
namespace {

/// Appends each segment's usable rows to those of its member.
struct WeightedRowsTask {
  Design design;
  Array<Segment> segments;
  Matrix<double> rows;
  Array<Index> counts;
  Index most_rows;

  struct Scratch {
    Tile tile;
    Index* places;
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    return {Tile(design.layout, arena), arena.take<Index>(design.layout.stride())};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Segment segment = segments(item);
    const Layout& layout = design.layout;
    const Tile& tile = scratch.tile;
    design.for_tiles(segment, [&](Index first, int count) {
      design.load_weighted(worker, tile, segment.group, first, count);
      worker.once([&] {
        Index& next = counts(segment.member);
        for (int row = 0; row < count; ++row)
          scratch.places[row] = tile.root_weights[row] != 0 && next < most_rows ? next++ : -1;
      });
      worker.each(count, [&](int row) {
        if (scratch.places[row] < 0) return;
        double* line = row_of(rows, segment.member) + scratch.places[row] * (layout.size + 1);
        tile.for_nonzeros(layout, row, [=](Index column, double value) { line[column] = value; });
        line[layout.size] = tile.slot(layout.target_slot())[row];
      });
    });
  }
};

}  // namespace

HostMatrix<double> Passes::weighted_rows(Workers& workers, const std::vector<Index>& groups, Index most_rows) {
  announce_rows(Request::weighted_rows, groups, most_rows, {});
  const Index width = design_.layout.size + 1;
  HostMatrix<double> rows;
  std::vector<Index> counts(groups.size());
  team_.collective_try([&] {
    WeightedRowsTask task{design_,
                          {},
                          allocate<Matrix<double>>("weighted_rows", groups.size(), most_rows * width),
                          upload(space_, "row_counts", counts),
                          most_rows};
    fill(space_, task.rows, 0.0);
    const Span wanted = blocks_.holding({groups.front(), groups.back() + 1});
    for (Index number = wanted.begin; number < wanted.end; ++number) {
      const LoadedBlock& block = blocks_.load(number);
      const Segments segments(space_, groups, block, 0);
      task.design.source = block.rows.source();
      task.segments = segments.on_device();
      workers.run("weighted_rows", segments.size(), task);
      counts = download(space_, task.counts.data(), std::ssize(groups));
      listener_(segments.rows() * team_.size());
    }
    rows = on_host(space_, task.rows);
  });
  if (team_.size() == 1) return rows;
  // Each rank's rows go after those of the ranks before it.
  const std::vector<Index> before = team_.sum_before(counts);
  for (Index member = 0; member < std::ssize(groups); ++member)
    std::rotate(row_of(rows, member), row_of(rows, member + 1) - std::min(before[member], most_rows) * width,
                row_of(rows, member + 1));
  team_.sum_on_root(rows.data(), static_cast<Index>(rows.size()));
  return rows;
}

}  // namespace tamarack::internal
