#include "solve/iterative/coarse_space.hpp"

#include <cmath>
#include <numeric>

#include "core/lapack.hpp"
#include "solve/dense/null_space.hpp"

namespace tamarack::internal {
namespace {

void copy_column(Workers& workers, MatrixView matrix, Index column,
                 double* to) {  // NOLINT(readability-non-const-parameter)
  for_entries(workers, "copy_column", matrix.rows, KOKKOS_LAMBDA(Index i) { to[i] = matrix(i, column); });
}

/// A constant direction differs from the intercept by a null one. Summing a constant over many rows would round the
/// same way each time, and hide that. So it is projected as ones, which round as the intercept does, and scaled
/// afterwards.
Vector project(const GroupDesign& design, std::vector<TermColumns>& parts, Index size) {
  Vector units(size, 1);
  const auto fill_first = [](TermColumns& part, double value) {
    for (std::size_t i = 0; i < part.values.size(); i += part.count) part.values[i] = value;
  };
  for (TermColumns& part : parts) {
    // A sketch's directions run through several terms.
    bool is_constant =
        std::ranges::count(parts, part.first, &TermColumns::first) == 1 && !part.values.empty() && part.values[0] != 0;
    for (std::size_t i = 0; is_constant && i < part.values.size(); i += part.count)
      is_constant = part.values[i] == part.values[0];
    if (!is_constant) continue;
    units[part.first] = part.values[0];
    fill_first(part, 1);
  }
  Vector matrix = design.project(parts, static_cast<int>(size));
  for (Index i = 0; i < size * size; ++i) matrix[i] *= units[i / size] * units[i % size];
  for (TermColumns& part : parts) {
    if (part.count > 0 && units[part.first] != 1) fill_first(part, units[part.first]);
  }
  return matrix;
}

}  // namespace

CoarseSpace::CoarseSpace(const MatrixFreeSystem& system, std::vector<TermColumns> parts)
    : workers_(system.workers()), system_(system) {
  for (const TermColumns& part : parts) size_ = std::max(size_, part.first + part.count);
  const Index size = size_;
  Vector matrix = project(system.design(), parts, size);
  for (TermColumns& part : parts) {
    parts_.push_back({system.terms()[part.term], part.first, part.count,
                      upload(workers_.space(), "coarse_directions", std::exchange(part.values, {}))});
  }
  spare_ = allocate<DeviceVector>("coarse_vectors", 2 * size);

  // As in the direct solver, a rotated term's data are measured by their mean.
  Vector norm_weights(size);
  for (Index i = 0; i < size; ++i) norm_weights[i] = matrix[i * size + i];
  for (const Part& part : parts_) {
    const TermSystem& term = part.term;
    const auto diagonal = system.moments().diagonal.begin() + term.columns.begin;
    const double mean =
        std::accumulate(diagonal, diagonal + term.columns.size(), 0.0) / static_cast<double>(term.columns.size());
    if (!term.has_diagonal_penalty()) std::fill_n(norm_weights.begin() + part.first, part.count, mean);
  }
  for (double& weight : norm_weights) weight = weight > 0 ? weight : matrix[0];
  const Vector data = matrix;
  find_null_directions(data, add_penalties(matrix), norm_weights);

  Vector scale(size);
  for (Index i = 0; i < size; ++i)
    scale[i] = 1 / std::sqrt(norm_weights[i] + matrix[i * size + i] - data[i * size + i]);
  for (Index i = 0; i < size * size; ++i) matrix[i] *= scale[i / size] * scale[i % size];
  const auto eigen = lapack::symmetric_system(size_, std::move(matrix));
  Vector root;
  for (Index k = 0; k < size && eigen.values[k] > NullSpace::rounding_level; ++k) {
    for (Index i = 0; i < size; ++i)
      root.push_back(eigen.vectors[k * size + i] * scale[i] / std::sqrt(eigen.values[k]));
  }
  inverse_root_ = upload(workers_.space(), "coarse_inverse", root);
}

std::vector<int> CoarseSpace::add_penalties(Vector& matrix) const {
  constexpr double rounding = 1e-28;  // of a squared difference
  const Index size = size_;
  std::vector<bool> firm(size);
  for (const Part& part : parts_) {
    const TermSystem& term = part.term;
    const double level = term.has_diagonal_penalty() ? 0 : rounding * std::ranges::max(system_.penalty_diagonal(term));
    const auto column = allocate<DeviceVector>("coarse_column", term.columns.size());
    const auto force = allocate<DeviceVector>("coarse_force", term.columns.size());
    const auto products = allocate<DeviceVector>("coarse_penalty", Index{part.count} * part.count);
    for (Index j = 0; j < part.count; ++j) {
      copy_column(workers_, part.matrix(), j, column.data());
      set_zero(workers_, term.columns.size(), force.data());
      system_.add_penalty(term, column.data(), force.data());
      multiply_vector(workers_, part.matrix().transposed(), force.data(), products.data() + j * part.count, false);
    }
    const Vector block = download(workers_.space(), products.data(), Index{part.count} * part.count);
    std::vector<Index> rough = list_of({0, part.count});
    std::erase_if(rough, [&](Index j) { return !(block[j * part.count + j] > level); });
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

void CoarseSpace::find_null_directions(const Vector& matrix, const std::vector<int>& loose,
                                       const Vector& norm_weights) {
  const Index size = size_;
  const Index count = std::ssize(loose);
  Vector centred(count * count);
  for (Index i = 0; i < count * count; ++i) {
    const Index a = loose[i / count];
    const Index b = loose[i % count];
    centred[i] = (matrix[a * size + b] - matrix[a] * matrix[b] / matrix[0]) / std::sqrt(norm_weights[a]) /
                 std::sqrt(norm_weights[b]);
  }
  const auto eigen = lapack::symmetric_system(static_cast<int>(count), std::move(centred));
  Vector vectors;
  Vector measures;
  for (Index k = count - 1; k >= 0 && eigen.values[k] <= NullSpace::rounding_level; --k) {
    const Index first = std::ssize(vectors);
    vectors.resize(first + size);
    measures.resize(first + size);
    for (Index i = 0; i < count; ++i) {
      const double value = eigen.vectors[k * count + i] / std::sqrt(norm_weights[loose[i]]);
      vectors[first + loose[i]] = value;
      vectors[first] -= value * matrix[loose[i]] / matrix[0];
      measures[first + loose[i]] = -value * norm_weights[loose[i]];
    }
  }
  null_vectors_ = upload(workers_.space(), "null_vectors", vectors);
  null_measures_ = upload(workers_.space(), "null_measures", measures);
}

void CoarseSpace::add_through(const DeviceVector& left, const DeviceVector& right, const DeviceVector& v,
                              const DeviceVector& result) const {
  const auto rank = static_cast<int>(left.size() / size_);
  if (rank == 0) return;
  double* coarse = spare_.data();
  double* half = coarse + size_;
  set_zero(workers_, size_, coarse);
  set_scaled(workers_, 1, 1, v.data(), coarse);
  for (const Part& part : parts_) {
    multiply_vector(workers_, part.matrix().transposed(), v.data() + part.term.columns.begin, coarse + part.first,
                    true);
  }
  multiply_vector(workers_, {right.data(), rank, size_, size_}, coarse, half, false);
  multiply_vector(workers_, MatrixView{left.data(), rank, size_, size_}.transposed(), half, coarse, false);
  combine_into(workers_, 1, 1, coarse, 1, result.data());
  for (const Part& part : parts_) {
    multiply_vector(workers_, part.matrix(), coarse + part.first, result.data() + part.term.columns.begin, true);
  }
}

}  // namespace tamarack::internal
