// The eigenvalues of RᵀR are the squared singular values of R, which keeps the small ones accurate.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/memory.hpp"
#include "solve/dense/spectra.hpp"

namespace tamarack::internal {
namespace {

/// Singular values below this share of the largest are rounding error.
constexpr double rounding_level = 2e-15;

bool all_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value * value); });
}

/// Many quadrature points span few functions. Projecting one factor of every product on that span leaves RᵀR as it is,
/// and shortens the root by the same ratio for each input.
void compress_factor(std::vector<KroneckerProduct>& root, std::size_t axis) {
  const Index points = std::ssize(root[0].factors[axis].rows);
  const int columns = root[0].factors[axis].columns;
  std::vector<double> functions(root.size() * columns * points);
  for (std::size_t product = 0; product < root.size(); ++product) {
    const auto& rows = root[product].factors[axis].rows;
    double largest = std::numeric_limits<double>::min();
    for (const SparseRow& row : rows) {
      for (const double value : row.values) largest = std::max(largest, std::fabs(value));
    }
    for (Index point = 0; point < points; ++point) {
      for (std::size_t j = 0; j < rows[point].values.size(); ++j) {
        functions[(product * columns + rows[point].first + j) * points + point] = rows[point].values[j] / largest;
      }
    }
  }
  if (!all_finite(functions)) return;
  const auto span =
      lapack::singular_system(static_cast<int>(root.size()) * columns, static_cast<int>(points), functions);
  SparseRows directions{0, std::vector<SparseRow>(points)};
  for (; directions.columns < points && span.values[directions.columns] > rounding_level * span.values[0];
       ++directions.columns) {
    for (Index point = 0; point < points; ++point) {
      directions.rows[point].values.push_back(span.vectors[directions.columns * points + point]);
    }
  }
  for (KroneckerProduct& product : root) product.factors[axis] = cross_product(directions, product.factors[axis]);
}

}  // namespace

lapack::SingularSystem diagonalise(const UnitPenalty& penalty) {
  if (penalty.is_diagonal()) return {penalty.diagonal, {}};
  std::vector<KroneckerProduct> root = penalty.root;
  const std::size_t axes = root[0].factors.size();
  Index rows = 1;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    if (axes > 1) compress_factor(root, axis);
    rows *= std::ssize(root[0].factors[axis].rows);
  }
  require_memory("the model is too large: diagonalising a penalty",
                 8.0 * penalty.size * (static_cast<double>(rows) + 7.0 * penalty.size), usable_memory() / 2);
  std::vector<double> matrix(rows * penalty.size);
  for (const KroneckerProduct& product : root) add_kronecker(product.weight, product.factors, matrix);
  if (!all_finite(matrix)) return {std::vector<double>(penalty.size, missing), {}};

  auto eigen = lapack::singular_system(static_cast<int>(rows), penalty.size, std::move(matrix));
  const double noise = penalty.null_dimension ? 0 : rounding_level * eigen.values[0];
  for (double& value : eigen.values) value = value > noise ? value * value : 0;
  std::fill(eigen.values.end() - penalty.null_dimension.value_or(0), eigen.values.end(), 0);
  return eigen;
}

}  // namespace tamarack::internal
