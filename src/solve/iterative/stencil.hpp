#pragma once

#include "solve/iterative/grid.hpp"
#include "solve/iterative/matrix_free_system.hpp"

namespace tamarack::internal {

/// A symmetric matrix on a Grid: for each node, its entries with every neighbour. Those outside the grid are zero.
class Stencil {
 public:
  explicit Stencil(Grid grid);

  /// A term's own block of a group's system.
  static Stencil assemble(const Grid& grid, const MatrixFreeSystem& system, int term);

  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] Index nodes() const { return static_cast<Index>(values_.extent(0)); }
  [[nodiscard]] Index width() const { return std::ssize(offsets_); }
  [[nodiscard]] Index centre() const { return width() / 2; }
  [[nodiscard]] const HostMatrix<double>& values() const { return values_; }
  [[nodiscard]] double* row(Index node) const { return row_of(values_, node); }

  /// For each of a node's entries, how far its neighbour's number is from the node's.
  [[nodiscard]] const std::vector<Index>& offsets() const { return offsets_; }

  /// The Galerkin product ZᵀAZ, where Z is `prolongation` along one axis.
  [[nodiscard]] Stencil coarsen(std::size_t axis, const SparseRows& prolongation) const;

 private:
  void add_data(const GroupDesign& design, int term);
  void add_product(const std::vector<SparseRows>& factors, std::size_t axis, double weight, Index node, Index entry);

  Grid grid_;
  std::vector<Index> offsets_;
  HostMatrix<double> values_;
};

/// Σ place_a · stride_a for every place in a box, the last axis fastest. Each axis runs from its low to its high end.
std::vector<Index> box_offsets(const std::vector<Span>& box, const std::vector<Index>& strides);

/// The box of a grid's nodes, and that of a node's neighbours.
std::vector<Span> node_box(const Grid& grid);
std::vector<Span> neighbour_box(const Grid& grid);

}  // namespace tamarack::internal
