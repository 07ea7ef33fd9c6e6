#include "solve/iterative/smoother.hpp"

namespace tamarack::internal {
namespace {

constexpr bool by_colour = team_threads > 1;

struct NodeEquations {
  const double* values;
  const Index* offsets;
  Index width;
  double floor;
  const double* right;
  double* x;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION double residual(Index node) const {
    constexpr int chains = 4;
    const double* entries = values + node * width;
    double sums[chains] = {};
    Index entry = 0;
    for (; entry + chains <= width; entry += chains) {
      for (int i = 0; i < chains; ++i) sums[i] += entries[entry + i] * x[node + offsets[entry + i]];
    }
    for (; entry < width; ++entry) sums[0] += entries[entry] * x[node + offsets[entry]];
    return right[node] - ((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }

  KOKKOS_INLINE_FUNCTION void relax(Index node) const {
    const double step = 1 / (values[node * width + width / 2] + floor);
    x[node] += step * residual(node);
  }
};

/// For threads, which gain by taking nodes in turn: every other slab of them, so that those in work never touch.
struct SlabTask : WithoutScratch {
  NodeEquations equations;
  Index nodes;
  Index slab;
  Index parity;
  bool backward;

  KOKKOS_FUNCTION void operator()(const Worker& /*worker*/, Scratch /*scratch*/, Index pair) const {
    const Index first = (2 * pair + parity) * slab;
    const Index count = lesser(slab, nodes - first);
    for (Index i = 0; i < count; ++i) equations.relax(first + (backward ? count - 1 - i : i));
  }
};

/// A node costs a whole stencil, so the pieces of `for_entries` would leave most threads idle.
struct ResidualOfNodes : WithoutScratch {
  static constexpr int block = 1024;
  NodeEquations equations;
  Index nodes;
  double* result;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const Index first = item * block;
    worker.each(static_cast<int>(lesser<Index>(block, nodes - first)),
                [&](int i) { result[first + i] = equations.residual(first + i); });
  }
};

/// A node's colour is its place along each axis, modulo the length of a neighbourhood's side.
std::vector<std::vector<Index>> nodes_by_colour(const Grid& grid) {
  std::vector<std::vector<Index>> colours{{0}};
  for (const GridAxis& axis : grid.axes) {
    std::vector<std::vector<Index>> finer;
    for (const std::vector<Index>& colour : colours) {
      for (int start = 0; start <= std::min(axis.reach, axis.size - 1); ++start) {
        std::vector<Index>& nodes = finer.emplace_back();
        for (const Index node : colour) {
          for (int place = start; place < axis.size; place += axis.reach + 1) nodes.push_back(node * axis.size + place);
        }
      }
    }
    colours = std::move(finer);
  }
  return colours;
}

}  // namespace

Smoother::Smoother(Workers& workers, const Stencil& stencil, double floor)
    : grid_(stencil.grid()),
      values_(on_device(workers.space(), stencil.values())),
      offsets_(upload(workers.space(), "stencil_offsets", stencil.offsets())),
      floor_(floor),
      margin_(stencil.offsets().back()),
      padded_(zero_vector(workers, stencil.nodes() + 2 * margin_)) {
  if (!by_colour) return;
  std::vector<Index> all;
  for (const std::vector<Index>& nodes : nodes_by_colour(grid_)) {
    colours_.push_back({std::ssize(all), std::ssize(all) + std::ssize(nodes)});
    all.insert(all.end(), nodes.begin(), nodes.end());
  }
  coloured_ = upload(workers.space(), "coloured_nodes", all);
}

void Smoother::sweep(Workers& workers, const double* right, bool backward) const {
  const NodeEquations equations{values_.data(), offsets_.data(), static_cast<Index>(offsets_.size()),
                                floor_,         right,           estimate()};
  if (by_colour) {
    for (std::size_t i = 0; i < colours_.size(); ++i) {
      const Span colour = colours_[backward ? colours_.size() - 1 - i : i];
      const Index* own = coloured_.data() + colour.begin;
      for_entries(workers, "smooth", colour.size(), KOKKOS_LAMBDA(Index at) { equations.relax(own[at]); });
    }
    return;
  }
  constexpr Index most_slabs = 256;
  const Index slab = std::max(4 * margin_ + 1, divide_up(nodes(), most_slabs));
  for (const Index parity : {backward ? 1 : 0, backward ? 0 : 1}) {
    workers.run("smooth", (divide_up(nodes(), slab) + 1 - parity) / 2,
                SlabTask{{}, equations, nodes(), slab, parity, backward});
  }
}

// NOLINTNEXTLINE(readability-non-const-parameter): the task writes it
void Smoother::find_residual(Workers& workers, const double* right, double* result) const {
  const NodeEquations equations{values_.data(), offsets_.data(), static_cast<Index>(offsets_.size()),
                                floor_,         right,           estimate()};
  workers.run("grid_residual", divide_up(nodes(), ResidualOfNodes::block),
              ResidualOfNodes{{}, equations, nodes(), result});
}

}  // namespace tamarack::internal
