#include "solve/coarse_space.hpp"

#include <cmath>
#include <numeric>

#include "core/lapack.hpp"
#include "solve/axis_product.hpp"
#include "solve/null_space.hpp"

namespace tamarack::internal {
namespace {

MatrixView view_of(const TermColumns& part) {
  return {part.values.data(), static_cast<int>(part.values.size() / part.count), part.count, part.count};
}

}  // namespace

CoarseSpace::CoarseSpace(const GroupSystem& system, std::vector<TermColumns> parts)
    : system_(system), parts_(std::move(parts)) {
  for (const TermColumns& part : parts_) size_ = std::max(size_, part.first + part.count);
  const Index size = size_;
  Vector matrix = system.design().project(parts_, size_);

  // As in the direct solver, a rotated term's data are measured by their mean.
  norm_weights_.resize(size);
  for (Index i = 0; i < size; ++i) norm_weights_[i] = matrix[i * size + i];
  for (const TermColumns& part : parts_) {
    const TermSystem& term = system.terms()[part.term];
    const auto diagonal = system.moments().diagonal.begin() + term.columns.begin;
    const double mean =
        std::accumulate(diagonal, diagonal + term.columns.size(), 0.0) / static_cast<double>(term.columns.size());
    if (!term.has_diagonal_penalty()) std::fill_n(norm_weights_.begin() + part.first, part.count, mean);
  }
  for (double& weight : norm_weights_) weight = weight > 0 ? weight : matrix[0];
  const Vector data = matrix;
  find_null_directions(data, add_penalties(matrix));

  Vector scale(size);
  for (Index i = 0; i < size; ++i)
    scale[i] = 1 / std::sqrt(norm_weights_[i] + matrix[i * size + i] - data[i * size + i]);
  for (Index i = 0; i < size * size; ++i) matrix[i] *= scale[i / size] * scale[i % size];
  const auto eigen = lapack::symmetric_system(size_, std::move(matrix));
  for (Index k = 0; k < size && eigen.values[k] > NullSpace::rounding_level; ++k) {
    for (Index i = 0; i < size; ++i)
      inverse_root_.push_back(eigen.vectors[k * size + i] * scale[i] / std::sqrt(eigen.values[k]));
  }
}

std::vector<int> CoarseSpace::add_penalties(Vector& matrix) const {
  constexpr double rounding = 1e-28;  // of a squared difference
  const Index size = size_;
  std::vector<bool> firm(size);
  for (const TermColumns& part : parts_) {
    const TermSystem& term = system_.terms()[part.term];
    const double level = term.has_diagonal_penalty() ? 0 : rounding * std::ranges::max(system_.penalty_diagonal(term));
    Vector block(Index{part.count} * part.count);
    Vector column(term.columns.size());
    std::vector<Index> rough;
    for (Index j = 0; j < part.count; ++j) {
      for (std::size_t i = 0; i < column.size(); ++i) column[i] = part.values[i * part.count + j];
      Vector force(column.size());
      system_.add_penalty(term, column.data(), force.data());
      lapack::multiply({force.data(), 1, static_cast<int>(force.size()), 0}, view_of(part), &block[j * part.count],
                       part.count, false);
      if (block[j * part.count + j] > level) rough.push_back(j);
    }
    for (const Index i : rough) {
      firm[part.first + i] = true;
      for (const Index j : rough)
        matrix[(part.first + i) * size + part.first + j] += (block[i * part.count + j] + block[j * part.count + i]) / 2;
    }
  }
  std::vector<int> loose;
  for (int i = 1; i < size; ++i) {
    if (!firm[i]) loose.push_back(i);
  }
  return loose;
}

void CoarseSpace::find_null_directions(const Vector& matrix, const std::vector<int>& loose) {
  const Index size = size_;
  const Index count = std::ssize(loose);
  Vector centred(count * count);
  for (Index i = 0; i < count * count; ++i) {
    const Index a = loose[i / count];
    const Index b = loose[i % count];
    centred[i] = (matrix[a * size + b] - matrix[a] * matrix[b] / matrix[0]) / std::sqrt(norm_weights_[a]) /
                 std::sqrt(norm_weights_[b]);
  }
  const auto eigen = lapack::symmetric_system(static_cast<int>(count), std::move(centred));
  for (Index k = count - 1; k >= 0 && eigen.values[k] <= NullSpace::rounding_level; --k) {
    Vector& vector = null_vectors_.emplace_back(size);
    for (Index i = 0; i < count; ++i) {
      vector[loose[i]] = eigen.vectors[k * count + i] / std::sqrt(norm_weights_[loose[i]]);
      vector[0] -= vector[loose[i]] * matrix[loose[i]] / matrix[0];
    }
  }
}

Vector CoarseSpace::restrict_to(const Vector& v) const {
  Vector coarse(size_);
  coarse[0] = v[0];
  for (const TermColumns& part : parts_) {
    const MatrixView z = view_of(part);
    lapack::multiply({&v[system_.terms()[part.term].columns.begin], 1, z.rows, 0}, z, &coarse[part.first], part.count,
                     true);
  }
  return coarse;
}

void CoarseSpace::add_expanded(const Vector& coarse, Vector& v) const {
  v[0] += coarse[0];
  for (const TermColumns& part : parts_) {
    const MatrixView z = view_of(part);
    lapack::multiply({&coarse[part.first], 1, part.count, 0}, z.transposed(),
                     &v[system_.terms()[part.term].columns.begin], z.rows, true);
  }
}

void CoarseSpace::add_solution(const Vector& residual, Vector& result) const {
  Vector coarse = restrict_to(residual);
  const MatrixView root{inverse_root_.data(), static_cast<int>(inverse_root_.size() / size_), size_, size_};
  if (root.rows == 0) return;
  Vector half(root.rows);
  lapack::multiply({coarse.data(), 1, size_, 0}, root.transposed(), half.data(), root.rows, false);
  lapack::multiply({half.data(), 1, root.rows, 0}, root, coarse.data(), size_, false);
  add_expanded(coarse, result);
}

void CoarseSpace::remove_null_directions(Vector& v) const {
  if (null_vectors_.empty()) return;
  Vector weighted = restrict_to(v);
  for (int i = 0; i < size_; ++i) weighted[i] *= i == 0 ? 0 : norm_weights_[i];
  Vector change(size_);
  for (const Vector& direction : null_vectors_) {
    const double amount = dot(direction, weighted);
    for (int i = 0; i < size_; ++i) change[i] -= amount * direction[i];
  }
  add_expanded(change, v);
}

}  // namespace tamarack::internal
