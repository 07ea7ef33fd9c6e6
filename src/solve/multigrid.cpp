#include "solve/multigrid.hpp"

#include <cmath>

#include "solve/axis_product.hpp"

namespace tamarack::internal {
namespace {

constexpr int smallest_axis = 8;
constexpr int sweeps = 2;

/// Halving a cubic B-spline's intervals. It keeps cubics in the index, and with them the null spaces of differences.
SparseRows subdivision(int fine) {
  SparseRows matrix{(fine - 2) / 2 + 3, {}};
  for (int i = 0; i < fine; ++i)
    matrix.rows.push_back({i / 2, i % 2 == 0 ? Vector{0.5, 0.5} : Vector{0.125, 0.75, 0.125}});
  return matrix;
}

/// Smoothing evens out the error only along the axes that the penalty couples most strongly, so only those may be
/// coarsened. `strengths` are relative to the data, which couple all axes alike.
std::vector<std::size_t> axes_to_coarsen(const Grid& grid, const Vector& strengths) {
  constexpr double weak = 1.0 / 10;
  std::vector<std::size_t> axes;
  double strongest = 0;
  for (std::size_t axis = 0; axis < grid.axes.size(); ++axis) {
    if (!grid.axes[axis].can_coarsen || grid.axes[axis].size <= smallest_axis) continue;
    axes.push_back(axis);
    strongest = std::max(strongest, strengths[axis]);
  }
  std::erase_if(axes, [&](std::size_t axis) { return std::max(strengths[axis], 1.0) < weak * strongest; });
  return axes;
}

double row_product(const Stencil& stencil, Index node, const double* x) {
  constexpr int chains = 4;
  const double* entries = stencil.row(node);
  const Index* offsets = stencil.offsets().data();
  std::array<double, chains> sums{};
  Index entry = 0;
  for (; entry + chains <= stencil.width(); entry += chains) {
    for (int i = 0; i < chains; ++i) sums[i] += entries[entry + i] * x[node + offsets[entry + i]];
  }
  for (; entry < stencil.width(); ++entry) sums[0] += entries[entry] * x[node + offsets[entry]];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// Gauss–Seidel over slabs of nodes, the even ones and then the odd, so that those in work at once never touch.
/// Going backward undoes that order exactly, which keeps the cycle symmetric.
void sweep(const Stencil& stencil, double floor, const double* right, double* x, bool backward) {
  constexpr Index most_slabs = 256;
  const Index slab = std::max(4 * stencil.offsets().back() + 1, divide_up(stencil.nodes(), most_slabs));
  const Index slabs = divide_up(stencil.nodes(), slab);
  for (const int colour : {backward ? 1 : 0, backward ? 0 : 1}) {
    for_host_parts("smooth", (slabs + 1 - colour) / 2, [&](int /*part*/, Span pairs) {
      for (Index pair = pairs.begin; pair < pairs.end; ++pair) {
        const Index first = (2 * pair + colour) * slab;
        const Index count = std::min(slab, stencil.nodes() - first);
        for (Index i = 0; i < count; ++i) {
          const Index node = first + (backward ? count - 1 - i : i);
          const double step = 1 / (stencil.row(node)[stencil.centre()] + floor);
          x[node] += step * (right[node] - row_product(stencil, node, x));
        }
      }
    });
  }
}

}  // namespace

Multigrid::Multigrid(const Grid& grid, const GroupSystem& system, int term, BandLimit limit)
    : size_(grid.nodes()), floor_(1e-14 * system.terms()[term].data_level) {
  const TermSystem& own = system.terms()[term];
  Vector strengths;
  for (const GridAxis& axis : grid.axes) {
    const MarginPenalty& margin = own.margins[axis.margin];
    strengths.push_back(margin.unit.is_diagonal() ? 0
                                                  : margin.weight * std::ranges::max(margin.diagonal) / own.data_level);
  }
  Stencil stencil = Stencil::assemble(grid, system, term);
  while (!limit.allows(stencil.grid())) {
    Level& level = levels_.emplace_back(Level{stencil, {}});
    for (const std::size_t axis : axes_to_coarsen(stencil.grid(), strengths)) {
      const std::vector<GridAxis> axes = stencil.grid().axes;
      const SparseRows prolongation = subdivision(axes[axis].size);
      const Index outer = Grid{{axes.begin(), axes.begin() + static_cast<Index>(axis)}}.nodes();
      level.transfers.push_back(
          {prolongation, transpose(prolongation), outer, stencil.nodes() / outer / axes[axis].size});
      stencil = stencil.coarsen(axis, prolongation);
      strengths[axis] /= std::pow(4, own.margins[axes[axis].margin].unit.null_dimension.value_or(2));
    }
    if (level.transfers.empty()) return;
    // Every cycle pays for the coarsest solve, so it is kept well below the finest sweep.
    limit.bytes = std::min(limit.bytes, grid.stencil_bytes() / 2);
  }
  coarsest_.emplace(stencil, own.data_level);
}

// NOLINTNEXTLINE(misc-no-recursion): one call per level
void Multigrid::cycle(std::size_t depth, double* vector) const {
  if (depth == levels_.size() && coarsest_) return coarsest_->solve(vector);
  const Stencil& stencil = levels_[depth].stencil;
  const std::vector<Transfer>& transfers = levels_[depth].transfers;
  const Index margin = stencil.offsets().back();  // zeros on both sides, for the neighbours outside the grid
  Vector padded(stencil.nodes() + 2 * margin);
  double* x = padded.data() + margin;
  for (int i = 0; i < sweeps; ++i) sweep(stencil, floor_, vector, x, false);

  if (!transfers.empty()) {
    Vector rest(stencil.nodes());
    for_host_parts("grid_residual", stencil.nodes(), [&](int /*part*/, Span nodes) {
      for (Index node = nodes.begin; node < nodes.end; ++node)
        rest[node] = vector[node] - row_product(stencil, node, x);
    });
    for (const Transfer& step : transfers) rest = multiply_along(step.restriction, step.outer, step.inner, rest.data());
    cycle(depth + 1, rest.data());
    for (auto step = transfers.rbegin(); step != transfers.rend(); ++step) {
      rest = multiply_along(step->prolongation, step->outer, step->inner, rest.data());
    }
    for (Index node = 0; node < stencil.nodes(); ++node) x[node] += rest[node];
  }
  for (int i = 0; i < sweeps; ++i) sweep(stencil, floor_, vector, x, true);
  std::copy_n(x, stencil.nodes(), vector);
}

}  // namespace tamarack::internal
