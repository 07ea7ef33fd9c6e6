#include "solve/axis_product.hpp"

#include "core/solo_worker.hpp"

namespace tamarack::internal {

Vector multiply_along(const SparseRows& matrix, Index outer, Index inner, const double* tensor) {
  constexpr Index worth_threads = 50'000;
  const Index rows = std::ssize(matrix.rows);
  Vector result(outer * rows * inner);
  const auto multiply = [&](int /*part*/, Span lines) {
    for (Index line = lines.begin; line < lines.end; ++line) {
      const auto& [first, values] = matrix.rows[line % rows];
      const double* source = tensor + (line / rows * matrix.columns + first) * inner;
      double* target = &result[line * inner];
      for (const double value : values) {
        for (Index i = 0; i < inner; ++i) target[i] += value * source[i];
        source += inner;
      }
    }
  };
  std::ssize(result) < worth_threads ? multiply(0, {0, outer * rows})
                                     : for_host_parts("along_axis", outer * rows, multiply);
  return result;
}

SparseRows transpose(const SparseRows& matrix) {
  return cross_product(matrix, diagonal_rows(Vector(matrix.rows.size(), 1)));
}

SparseRows diagonal_rows(const Vector& diagonal) {
  SparseRows matrix{static_cast<int>(diagonal.size()), {}};
  for (int i = 0; i < matrix.columns; ++i) matrix.rows.push_back({i, {diagonal[i]}});
  return matrix;
}

double dot(const Vector& a, const Vector& b) {
  return SoloWorker().sum(static_cast<int>(a.size()), [&](int i) { return a[i] * b[i]; });
}

}  // namespace tamarack::internal
