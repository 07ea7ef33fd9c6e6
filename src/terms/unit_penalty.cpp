#include "terms/unit_penalty.hpp"

#include <algorithm>

namespace tamarack::internal {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): one level per factor
void add_block(const std::vector<SparseRows>& factors, std::size_t level, double weight, Index row, Index column,
               Index width, std::vector<double>& matrix) {
  if (level == factors.size()) {
    matrix[row * width + column] += weight;
    return;
  }
  const SparseRows& factor = factors[level];
  for (Index i = 0; i < std::ssize(factor.rows); ++i) {
    const auto& [first, values] = factor.rows[i];
    for (Index j = 0; j < std::ssize(values); ++j) {
      add_block(factors, level + 1, weight * values[j], row * std::ssize(factor.rows) + i,
                column * factor.columns + first + j, width * factor.columns, matrix);
    }
  }
}

}  // namespace

void add_kronecker(double weight, const std::vector<SparseRows>& factors, std::vector<double>& matrix) {
  add_block(factors, 0, weight, 0, 0, 1, matrix);
}

SparseRows cross_product(const SparseRows& a, const SparseRows& b) {
  SparseRows product{b.columns, std::vector<SparseRow>(a.columns)};
  // Rows start in rising order, so each run of the product only ever grows to the right.
  for (std::size_t row = 0; row < a.rows.size(); ++row) {
    const SparseRow& right = b.rows[row];
    for (std::size_t i = 0; i < a.rows[row].values.size(); ++i) {
      SparseRow& sum = product.rows[a.rows[row].first + i];
      if (sum.values.empty()) sum.first = right.first;
      const std::size_t offset = right.first - sum.first;
      sum.values.resize(std::max(sum.values.size(), offset + right.values.size()));
      for (std::size_t j = 0; j < right.values.size(); ++j)
        sum.values[offset + j] += a.rows[row].values[i] * right.values[j];
    }
  }
  return product;
}

std::vector<double> UnitPenalty::dense() const {
  const Index stride = size;
  std::vector<double> matrix(stride * size);
  for (Index i = 0; i < std::ssize(diagonal); ++i) matrix[i * stride + i] = diagonal[i];
  for (const KroneckerProduct& product : products()) add_kronecker(product.weight, product.factors, matrix);
  return matrix;
}

std::vector<KroneckerProduct> UnitPenalty::products() const {
  std::vector<KroneckerProduct> sum;
  for (const KroneckerProduct& a : root) {
    for (const KroneckerProduct& b : root) {
      auto& factors = sum.emplace_back(KroneckerProduct{a.weight * b.weight, {}}).factors;
      std::ranges::transform(a.factors, b.factors, std::back_inserter(factors), cross_product);
    }
  }
  return sum;
}

std::vector<double> difference_weights(int order) {
  std::vector<double> binomials{1};
  for (int i = 0; i < order; ++i) binomials.push_back(-binomials.back() * (order - i) / (i + 1));
  return binomials;
}

UnitPenalty difference_penalty(Index size, int order) {
  if (order == 0) return ridge_penalty(size);
  if (order >= size) return ridge_penalty(size, 0);
  const std::vector<double> binomials = difference_weights(order);
  SparseRows differences{static_cast<int>(size), {}};
  for (int first = 0; first + order < size; ++first) differences.rows.push_back({first, binomials});
  return {static_cast<int>(size), {}, {{1, {std::move(differences)}}}, order, order};
}

}  // namespace tamarack::internal
