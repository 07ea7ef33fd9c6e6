// Teams write √W·[Φ, y] to dense panels, BLAS squares them all in one call, and a thread for each entry adds a group's
// squares in order. No sum is atomic, so a run repeats exactly.
#ifdef TAMARACK_TEAM_WORKERS

#include "passes/panel_gram.hpp"

#include "core/device_blas.hpp"
#include "core/device_loops.hpp"
#include "passes/gram.hpp"

namespace tamarack::internal {
namespace {

using device_blas::Stack;

/// The rows in one panel. A group's panels are adjacent.
struct Panel {
  Index group;
  Index member;
  Span positions;
  bool adds;        ///< to what the Gram matrix holds
  Index remaining;  ///< of the group's panels, with this one
};

/// Fills a tile's worth of a panel, which has a line for each column of [Φ, y], and zeros past its rows.
struct PanelTask {
  Design design;
  const Panel* list;
  Stack panels;

  [[nodiscard]] KOKKOS_FUNCTION Index tiles() const { return divide_up(panels.stride, design.layout.tile_rows); }

  KOKKOS_FUNCTION Tile scratch(Arena& arena) const { return {design.layout, arena}; }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Tile& tile, Index item) const {
    const Layout& layout = design.layout;
    const Panel panel = list[item / tiles()];
    const Index done = item % tiles() * layout.tile_rows;
    const auto width = static_cast<int>(lesser<Index>(layout.tile_rows, panels.stride - done));
    const auto count = static_cast<int>(clamped<Index>(panel.positions.size() - done, 0, width));
    double* out = &panels(item / tiles(), 0, done);
    const Index depth = panels.stride;
    const int filled = layout.runs == 0 ? count : 0;
    worker.grid(layout.size + 1, width - filled, [=](int column, int row) { out[column * depth + filled + row] = 0; });
    if (count == 0) return;

    design.load_weighted(worker, tile, panel.group, panel.positions.begin + done, count);
    worker.lanes(count, [&](int row) {
      out[row] = tile.slot(0)[row];
      out[layout.size * depth + row] = tile.slot(layout.target_slot())[row];
    });
    for (int t = 0; t < layout.term_count(); ++t) {
      const TermLayout& term = layout.terms(t);
      const Nonzeros own = tile.of(term);
      const auto run = static_cast<int>(term.shape.width);
      worker.grid(static_cast<int>(term.shape.nonzeros()), count, [&](int i, int row) {
        const Index column = term.column + own.starts[i / run * tile.stride + row] + i % run;
        out[column * depth + row] = own.values[i * tile.stride + row];
      });
    }
  }
};

/// The threads of a group's first panel in a round add the squares of all its panels there.
struct JoinSquares {
  const Panel* list;
  Index count;
  Index size;
  Stack squares;
  Stack grams;

  KOKKOS_INLINE_FUNCTION void operator()(Index first, Index i, Index j) const {
    const Panel& panel = list[first];
    if (first > 0 && list[first - 1].member == panel.member) return;
    const Index last = i < size ? lesser(count, first + panel.remaining) : first;
    double total = 0;
    for (Index own = first; own < last; ++own) total += squares(own, i, j);
    if (panel.adds) total += grams(panel.member, i, j);
    grams(panel.member, i, j) = grams(panel.member, j, i) = total;
  }
};

/// The most rows in a panel. Deep ones have fewer squares to join, but every panel costs as much as the deepest.
Index deepest_panel(const Workers& workers, const Segments& segments, Index side) {
  const Index affordable = std::max(side, workers.round_size(side * Index{sizeof(double)}) - side);
  return std::clamp<Index>(2 * divide_up(segments.rows(), segments.size()), lane_count,
                           std::min(std::max<Index>(2048, 4 * side), affordable));
}

std::vector<Panel> cut_panels(const Segments& segments, Index deepest) {
  std::vector<Panel> list;
  list.reserve(segments.size());
  for (const Segment& segment : segments.all()) {
    const bool adds = segment.adds || segment.output != segment.member;
    const Index parts = std::max<Index>(1, divide_up(segment.positions.size(), deepest));
    for (Index part = 0; part < parts; ++part)
      list.push_back({segment.group, segment.member, segment.positions.part(part, parts), adds || part > 0, 1});
  }
  for (Index i = std::ssize(list) - 1; i > 0; --i) {
    if (list[i - 1].member == list[i].member) list[i - 1].remaining += list[i].remaining;
  }
  return list;
}

}  // namespace

void accumulate_panel_grams(Workers& workers, const Design& design, const Segments& segments,
                            const Matrix<double>& grams) {
  if (segments.size() == 0) return;
  const int size = design.layout.size + 1;
  const int side = gram_side(design.layout.size);
  const std::vector<Panel> list = cut_panels(segments, deepest_panel(workers, segments, side));
  const Array<Panel> sent = upload(workers.space(), "panels", list);
  int depth = lane_count;
  for (const Panel& panel : list)
    depth = std::max(depth, round_up(static_cast<int>(panel.positions.size()), lane_count));

  const Index panel_step = Index{size} * depth;
  const Index square_step = Index{side} * side;
  const Index bytes = (panel_step + square_step) * Index{sizeof(double)};
  const Index round = std::min(workers.round_size(bytes), std::ssize(list));
  Arena room = workers.room(round * bytes);
  const Stack panels{room.take<double>(round * panel_step), depth, panel_step};
  const Stack squares{room.take<double>(round * square_step), side, square_step};
  PanelTask task{design, nullptr, panels};
  // Long tiles serve a CPU's BLAS. Short ones make work for more teams.
  if (design.layout.dense_slots >= 64) task.design.layout.tile_rows = 64;
  for (Index first = 0; first < std::ssize(list); first += round) {
    const Index count = std::min(round, std::ssize(list) - first);
    task.list = sent.data() + first;
    workers.run("panel", count * task.tiles(), task);
    device_blas::square(workers, count, size, depth, panels, squares);
    for_lower_triangles("join_squares", workers.space(), count, {0, side},
                        JoinSquares{task.list, count, size, squares, {grams.data(), side, square_step}});
  }
}

}  // namespace tamarack::internal

#endif
