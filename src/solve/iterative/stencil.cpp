#include "solve/iterative/stencil.hpp"

#include "solve/iterative/axis_product.hpp"

namespace tamarack::internal {
namespace {

template <class SpanOf>
std::vector<Span> box_of(const Grid& grid, const SpanOf& span_of) {
  std::vector<Span> box(grid.axes.size());
  std::ranges::transform(grid.axes, box.begin(), span_of);
  return box;
}

std::vector<Index> strides_of(const std::vector<Span>& box) {
  std::vector<Index> strides(box.size(), 1);
  for (Index axis = std::ssize(box) - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * box[axis].size();
  return strides;
}

}  // namespace

std::vector<Span> node_box(const Grid& grid) {
  return box_of(grid, [](const GridAxis& axis) { return Span{0, axis.size}; });
}

std::vector<Span> neighbour_box(const Grid& grid) {
  return box_of(grid, [](const GridAxis& axis) { return Span{-axis.reach, axis.reach + 1}; });
}

std::vector<Index> box_offsets(const std::vector<Span>& box, const std::vector<Index>& strides) {
  std::vector<Index> offsets{0};
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    std::vector<Index> longer;
    longer.reserve(offsets.size() * box[axis].size());
    for (const Index offset : offsets) {
      for (Index place = box[axis].begin; place < box[axis].end; ++place)
        longer.push_back(offset + place * strides[axis]);
    }
    offsets = std::move(longer);
  }
  return offsets;
}

Stencil::Stencil(Grid grid)
    : grid_(std::move(grid)),
      offsets_(box_offsets(neighbour_box(grid_), strides_of(node_box(grid_)))),
      values_(allocate<HostMatrix<double>>("stencil", grid_.nodes(), offsets_.size())) {
  Kokkos::deep_copy(Kokkos::DefaultHostExecutionSpace(), values_, 0.0);
}

/// The rows sum only the entries from the centre on. The rest are their mirror images.
void Stencil::add_data(const GroupDesign& design, int term) {
  const auto nonzeros = box_of(grid_, [](const GridAxis& axis) { return Span{0, axis.width}; });
  const std::vector<Index> node_of = box_offsets(nonzeros, strides_of(node_box(grid_)));
  const std::vector<Index> entry_of = box_offsets(nonzeros, strides_of(neighbour_box(grid_)));
  const Index half = centre() + 1;
  std::vector<NonzeroPair> pairs;
  for (int i = 0; i < std::ssize(node_of); ++i) {
    for (int j = i; j < std::ssize(node_of); ++j)
      pairs.push_back({i, j, node_of[i] * half + entry_of[j] - entry_of[i]});
  }
  const HostMatrix<double> sums = design.pair_sums(term, nodes(), static_cast<int>(half), pairs);
  for_host_parts("mirror_stencil", nodes(), [&](int /*part*/, Span own) {
    for (Index node = own.begin; node < own.end; ++node) {
      for (Index entry = 0; entry < half; ++entry) {
        const Index mirror = node - offsets_[centre() + entry];
        if (mirror >= 0 && mirror < nodes()) row(node)[centre() - entry] = sums.data()[mirror * half + entry];
        row(node)[centre() + entry] = sums.data()[node * half + entry];
      }
    }
  });
}

// NOLINTNEXTLINE(misc-no-recursion): one level per axis
void Stencil::add_product(const std::vector<SparseRows>& factors, std::size_t axis, double weight, Index node,
                          Index entry) {
  const GridAxis& own = grid_.axes[axis];
  for (int i = 0; i < own.size; ++i) {
    const auto& [first, values] = factors[axis].rows[i];
    const Index here = node * own.size + i;
    Index place = entry * (2 * own.reach + 1) + first - i + own.reach;
    for (const double value : values) {
      if (axis + 1 == factors.size()) {
        row(here)[place++] += weight * value;
      } else {
        add_product(factors, axis + 1, weight * value, here, place++);
      }
    }
  }
}

Stencil Stencil::assemble(const Grid& grid, const MatrixFreeSystem& system, int term) {
  Stencil stencil(grid);
  stencil.add_data(system.design(), term);
  std::vector<SparseRows> identity(grid.axes.size());
  std::ranges::transform(grid.axes, identity.begin(),
                         [](const GridAxis& axis) { return diagonal_rows(Vector(axis.size, 1)); });
  if (system.ridge() > 0) stencil.add_product(identity, 0, system.ridge(), 0, 0);
  const auto& margins = system.terms()[term].margins;
  for (int margin = 0; margin < std::ssize(margins); ++margin) {
    const UnitPenalty& unit = margins[margin].unit;
    const auto first_axis = std::ranges::find(grid.axes, margin, &GridAxis::margin) - grid.axes.begin();
    for (const KroneckerProduct& product :
         unit.is_diagonal() ? std::vector<KroneckerProduct>{{1, {diagonal_rows(unit.diagonal)}}} : unit.products()) {
      std::vector<SparseRows> factors = identity;
      std::ranges::copy(product.factors, factors.begin() + first_axis);
      stencil.add_product(factors, 0, margins[margin].weight * product.weight, 0, 0);
    }
  }
  return stencil;
}

Stencil Stencil::coarsen(std::size_t axis, const SparseRows& prolongation) const {
  const GridAxis fine = grid_.axes[axis];
  const SparseRows restriction = transpose(prolongation);
  Grid coarse_grid = grid_;
  GridAxis& coarse = coarse_grid.axes[axis];
  coarse.size = prolongation.columns;
  coarse.reach = (fine.reach + 4) / 2;
  Stencil result(coarse_grid);

  const Index inner_nodes = strides_of(node_box(grid_))[axis];
  const Index inner = strides_of(neighbour_box(grid_))[axis];
  const Index outer = width() / inner / (2 * fine.reach + 1);
  const auto add_row = [&](const double* from, int i, double weight, double* to, int j) {
    for (int k = std::max(0, i - fine.reach); k <= std::min(fine.size - 1, i + fine.reach); ++k) {
      const auto& [first, shares] = prolongation.rows[k];
      for (int parent = 0; parent < std::ssize(shares); ++parent) {
        const double* source = from + (k - i + fine.reach) * inner;
        double* target = to + (first + parent - j + coarse.reach) * inner;
        for (Index block = 0; block < outer; ++block) {
          for (Index entry = 0; entry < inner; ++entry) target[entry] += weight * shares[parent] * source[entry];
          source += (2 * fine.reach + 1) * inner;
          target += (2 * coarse.reach + 1) * inner;
        }
      }
    }
  };
  for_host_parts("coarsen", result.nodes(), [&](int /*part*/, Span own) {
    for (Index node = own.begin; node < own.end; ++node) {
      const int j = static_cast<int>(node / inner_nodes % coarse.size);
      const Index line = node / inner_nodes / coarse.size * fine.size;
      int i = restriction.rows[j].first;
      for (const double weight : restriction.rows[j].values) {
        add_row(row((line + i) * inner_nodes + node % inner_nodes), i, weight, result.row(node), j);
        ++i;
      }
    }
  });
  return result;
}

}  // namespace tamarack::internal
