#include "effects/unit_penalty.hpp"

#include <algorithm>

namespace tamarack {

std::vector<double> UnitPenalty::dense() const {
  const Index stride = size;
  std::vector<double> matrix(stride * size);
  for (Index i = 0; i < std::ssize(diagonal); ++i) matrix[i * stride + i] = diagonal[i];
  for (const auto& row : root) {
    for (const Entry& a : row) {
      for (const Entry& b : row) matrix[a.column * stride + b.column] += a.value * b.value;
    }
  }
  return matrix;
}

UnitPenalty difference_penalty(Index size, int order) {
  if (order == 0) return ridge_penalty(size);
  if (order >= size) return ridge_penalty(size, 0);
  UnitPenalty penalty{static_cast<int>(size), false};
  penalty.null_dimension = order;
  for (int first = 0; first + order < size; ++first) {
    auto& row = penalty.root.emplace_back();
    double binomial = 1;
    for (int i = 0; i <= order; ++i) {
      row.push_back({first + i, binomial});
      binomial = -binomial * (order - i) / (i + 1);
    }
  }
  return penalty;
}

}  // namespace tamarack
