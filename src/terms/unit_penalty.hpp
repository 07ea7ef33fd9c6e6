#pragma once

#include <optional>
#include <vector>

#include "core/index.hpp"

namespace tamarack::internal {

/// A matrix row that is zero outside one run of columns.
struct SparseRow {
  int first;
  std::vector<double> values;
};

struct SparseRows {
  int columns;
  std::vector<SparseRow> rows;
};

struct KroneckerProduct {
  double weight;
  std::vector<SparseRows> factors;
};

/// A penalty matrix as a diagonal, or as a root R with P = RᵀR. The root keeps the small eigenvalues, which forming P
/// would round away. It is a sum of Kronecker products whose factors have the same shapes in each.
struct UnitPenalty {
  int size = 0;
  std::vector<double> diagonal{};
  std::vector<KroneckerProduct> root{};
  std::optional<int> null_dimension{};  ///< where it is known exactly
  int order = 0;                        ///< of a root that is differences on even knots

  [[nodiscard]] bool is_diagonal() const { return root.empty(); }

  /// RᵀR, as a sum of Kronecker products.
  [[nodiscard]] std::vector<KroneckerProduct> products() const;

  /// P, row-major.
  [[nodiscard]] std::vector<double> dense() const;
};

/// Adds weight · (the Kronecker product of `factors`) to a row-major matrix of that shape.
void add_kronecker(double weight, const std::vector<SparseRows>& factors, std::vector<double>& matrix);

/// aᵀb
SparseRows cross_product(const SparseRows& a, const SparseRows& b);

template <class Weight>
UnitPenalty diagonal_penalty(Index size, const Weight& weight) {
  UnitPenalty penalty{static_cast<int>(size)};
  for (int column = 0; column < size; ++column) penalty.diagonal.push_back(weight(column));
  return penalty;
}

inline UnitPenalty ridge_penalty(Index size, double weight = 1) {
  return diagonal_penalty(size, [=](int) { return weight; });
}

inline UnitPenalty no_penalty(int size) { return {size, std::vector<double>(size), {}, size}; }

/// The weights of neighbours in one difference.
std::vector<double> difference_weights(int order);

/// ΔᵀΔ, for differences of the given order between neighbouring coefficients.
UnitPenalty difference_penalty(Index size, int order);

inline constexpr int highest_difference = 8;

}  // namespace tamarack::internal
