// Conjugate gradients multiply by a forest's columns many times. Trees split the same few inputs, so the leaves of
// several meet in few combinations, their cells. With each row's cell kept, a product finds no leaf again, and takes
// one step per row for all those trees.
#pragma once

#include "design/design.hpp"

namespace tamarack::internal {

/// For one group's rows in one block, where kernels run on the host's own memory.
class TreeCells {
 public:
  /// What it takes for each row; 0 if the basis has no forest that would gain.
  static double row_bytes(const Basis& basis);

  TreeCells(Workers& workers, const Basis& basis, const Design& design, const Segments& segments);

  /// As `residual_products`, for the same rows.
  double residuals(Workers& workers, Design design, const Segments& segments, const Matrix<double>& vectors,
                   const Matrix<double>& products);

 private:
  using Cell = std::uint16_t;

  struct Tree {
    int column;  ///< its first leaf's
    int leaves;
    double height;
  };

  /// Adjacent trees of one term.
  struct Grove {
    Span trees;
    const Cell* cells;           ///< by row
    std::vector<int> columns;    ///< by cell, that of each tree's leaf
    std::vector<double> sums{};  ///< by cell
  };

  [[nodiscard]] Grove grow(Span trees) const;
  void multiply(const double* vector);
  void add_moments(double* product);

  std::vector<Tree> trees_;
  Matrix<Cell> leaves_;  ///< by tree and row. A grove's cells replace its first tree's leaves
  std::vector<Grove> groves_;
  Array<TermLayout> other_terms_;
  Array<double> by_row_;
};

}  // namespace tamarack::internal
