#include "solve/iterative/multigrid.hpp"

#include <cmath>

#include "solve/iterative/axis_product.hpp"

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

}  // namespace

Multigrid::Multigrid(const Grid& grid, const MatrixFreeSystem& system, int term, BandLimit limit)
    : workers_(system.workers()) {
  const ExecutionSpace& space = workers_.space();
  const TermSystem& own = system.terms()[term];
  Vector strengths;
  for (const GridAxis& axis : grid.axes) {
    const MarginPenalty& margin = own.margins[axis.margin];
    strengths.push_back(margin.unit.is_diagonal() ? 0
                                                  : margin.weight * std::ranges::max(margin.diagonal) / own.data_level);
  }
  Stencil stencil = Stencil::assemble(grid, system, term);
  while (!limit.allows(stencil.grid())) {
    Level& level = levels_.emplace_back(Level{
        {workers_, stencil, 1e-14 * own.data_level}, allocate<DeviceVector>("grid_residual", stencil.nodes()), {}});
    for (const std::size_t axis : axes_to_coarsen(stencil.grid(), strengths)) {
      const std::vector<GridAxis> axes = stencil.grid().axes;
      const SparseRows prolongation = subdivision(axes[axis].size);
      const Index outer = Grid{{axes.begin(), axes.begin() + static_cast<Index>(axis)}}.nodes();
      const Index inner = stencil.nodes() / outer / axes[axis].size;
      stencil = stencil.coarsen(axis, prolongation);
      level.transfers.push_back({{space, prolongation},
                                 {space, transpose(prolongation)},
                                 outer,
                                 inner,
                                 allocate<DeviceVector>("coarse_residual", stencil.nodes())});
      strengths[axis] /= std::pow(4, own.margins[axes[axis].margin].unit.null_dimension.value_or(2));
    }
    if (level.transfers.empty()) return;
    // Every cycle pays for the coarsest solve, so it is kept well below the finest sweep.
    limit.bytes = std::min(limit.bytes, grid.stencil_bytes() / 2);
    // A GPU takes that solve one node at a time.
    if (!runs_on_cpu) limit.flops = std::min(limit.flops, 1e7);
  }
  coarsest_.emplace(space, stencil, own.data_level);
}

// NOLINTNEXTLINE(misc-no-recursion): one call per level
void Multigrid::cycle(std::size_t depth, const double* right, double* result) const {
  if (depth == levels_.size() && coarsest_) return coarsest_->solve(workers_, right, result);
  const auto& [smoother, residual, transfers] = levels_[depth];
  set_zero(workers_, smoother.nodes(), smoother.estimate());
  for (int i = 0; i < sweeps; ++i) smoother.sweep(workers_, right, false);

  if (!transfers.empty()) {
    smoother.find_residual(workers_, right, residual.data());
    const double* fine = residual.data();
    for (const Transfer& step : transfers) {
      step.restriction.multiply(workers_, step.outer, step.inner, std::exchange(fine, step.coarse.data()),
                                step.coarse.data());
    }
    cycle(depth + 1, fine, transfers.back().coarse.data());
    for (std::size_t i = transfers.size(); i-- > 0;) {
      const Transfer& step = transfers[i];
      step.prolongation.multiply(workers_, step.outer, step.inner, step.coarse.data(),
                                 i == 0 ? smoother.estimate() : transfers[i - 1].coarse.data(),
                                 i == 0 ? std::optional(1.0) : std::nullopt);
    }
  }
  for (int i = 0; i < sweeps; ++i) smoother.sweep(workers_, right, true);
  set_scaled(workers_, smoother.nodes(), 1, smoother.estimate(), result);
}

}  // namespace tamarack::internal
