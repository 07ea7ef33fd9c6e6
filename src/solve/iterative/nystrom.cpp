#include "solve/iterative/nystrom.hpp"

#include <cmath>
#include <numeric>

#include "core/lapack.hpp"
#include "core/random.hpp"

namespace tamarack::internal {
namespace {

/// The BLAS's threads are the first to touch its pages.
HostArray<double> product_of(MatrixView a, MatrixView b) {
  const auto result = allocate<HostArray<double>>("sketch_product", Index{a.rows} * b.columns);
  if (result.size() > 0) lapack::multiply(a, b, result.data(), b.columns, false);
  return result;
}

/// Λ^(-1/2)·Vᵀ, for the eigenvalues of a symmetric matrix that are above both limits. They are left in `values`.
Vector inverse_root(const HostArray<double>& matrix, int size, double least, double least_share, Vector& values) {
  lapack::SingularSystem eigen = lapack::symmetric_system(size, Vector(matrix.data(), matrix.data() + matrix.size()));
  values.clear();
  for (const double value : eigen.values) {
    if (value > least && value > least_share * eigen.values[0]) values.push_back(value);
  }
  eigen.vectors.resize(values.size() * size);
  for (std::size_t i = 0; i < eigen.vectors.size(); ++i) eigen.vectors[i] /= std::sqrt(values[i / size]);
  return eigen.vectors;
}

}  // namespace

Nystrom::Nystrom(const MatrixFreeSystem& system, std::vector<int> terms, int most_rank)
    : system_(system), terms_(std::move(terms)) {
  // A fainter penalty would put the eigenvalues that matter below the sketch's rounding error.
  constexpr double faintest = 1e-11;
  // With what is left below this, conjugate gradients need about 60 iterations.
  constexpr double small_tail = 14;
  // A sample of this size costs about two iterations more.
  constexpr Index rows_per_rank = 48;
  for (const int index : terms_) {
    const TermSystem& term = system.terms()[index];
    const auto diagonal = system.moments().diagonal.begin();
    const double trace = std::accumulate(diagonal + term.columns.begin, diagonal + term.columns.end, 0.0);
    for (const double penalty : system.penalty_diagonal(term)) {
      scale_.push_back(1 / std::sqrt(std::max({penalty, faintest * trace, std::numeric_limits<double>::min()})));
    }
    for (Index column = term.columns.begin; column < term.columns.end; ++column) columns_.push_back(column);
  }
  most_rank = std::min(most_rank, size());
  reserve_huge(tests_, Index{most_rank} * size());
  reserve_huge(sketch_, Index{most_rank} * size());
  Factors factors;
  do {
    const int wanted = std::min(most_rank, std::max(128, 2 * rank_));
    start_sketch(system.design().is_weighted() ? 1 : std::max<Index>(1, system.rows() / (rows_per_rank * wanted)));
    while (rank_ < wanted) extend_sketch(std::min(panel, wanted - rank_));
    factors = decompose();
  } while (rank_ < most_rank && tail_ > small_tail);
  tests_ = Vector();
  sketch_ = Vector();
  move_to_device(factors);
}

void Nystrom::move_to_device(const Factors& factors) {
  const ExecutionSpace& space = system_.workers().space();
  const int kept = static_cast<int>(factors.root.size() / size());
  const HostArray<double> vectors = product_of({factors.turn.data(), static_cast<int>(values_.size()), kept, kept},
                                               {factors.root.data(), kept, size(), size()});
  Vector gains = values_;
  for (double& gain : gains) gain = 1 / (1 + gain) - 1 / (1 + tail_);
  device_ = {
      upload(space, "sketched_columns", columns_), upload(space, "sketch_scale", scale_),
      upload(space, "sketch_means", means_),       on_device(space, vectors),
      upload(space, "sketch_gains", gains),        allocate<DeviceVector>("sketch_spare", size() + gains.size())};
}

std::vector<TermColumns> Nystrom::as_parts(const double* rows, int first, int count) const {
  std::vector<TermColumns> parts;
  Index at = 0;
  for (const int term : terms_) {
    const Index length = system_.terms()[term].columns.size();
    Vector& values = parts.emplace_back(TermColumns{term, first, count, Vector(length * count)}).values;
    for (Index i = 0; i < length; ++i, ++at) {
      for (Index j = 0; j < count; ++j) values[i * count + j] = scale_[at] * rows[j * size() + at];
    }
  }
  return parts;
}

void Nystrom::start_sketch(Index every) {
  if (std::exchange(every_, every) == every) return;
  rank_ = 0;
  Vector sums = every > 1 ? system_.design().moments(every).sums : Vector();
  // Unusable rows may have taken all the places in a sample.
  if (sums.empty() || !(2 * static_cast<double>(every) * sums[0] > system_.moments().sums[0])) {
    sums = system_.moments().sums;
    every_ = 1;
  }
  sample_weight_ = sums[0];
  means_.resize(size());
  for (int i = 0; i < size(); ++i) means_[i] = scale_[i] * sums[columns_[i]] / sample_weight_;
}

void Nystrom::extend_sketch(int count) {
  const Index first = Index{rank_} * size();
  tests_.resize(first + Index{count} * size());
  sketch_.resize(tests_.size());
  const RandomStream signs(0, rank_);
  for (Index i = 0; i < size(); ++i) {
    const std::uint64_t bits = signs.bits(i);
    for (Index j = 0; j < count; ++j)
      tests_[first + j * size() + i] = (bits >> static_cast<unsigned>(j) & 1U) == 0 ? -1 : 1;
  }
  Index at = 0;
  for (const TermColumns& part : system_.design().multiply(as_parts(&tests_[first], 0, count), count, every_)) {
    for (Index i = 0; i < std::ssize(part.values); i += count, ++at) {
      for (Index j = 0; j < count; ++j) sketch_[first + j * size() + at] = scale_[at] * part.values[i + j];
    }
  }
  for (Index start = first; start < std::ssize(sketch_); start += size()) {
    const double mean = std::inner_product(means_.begin(), means_.end(), &tests_[start], 0.0);
    const double gain = system_.moments().sums[0] / sample_weight_;
    for (Index i = 0; i < size(); ++i)
      sketch_[start + i] = gain * (sketch_[start + i] - sample_weight_ * mean * means_[i]);
  }
  rank_ += count;
}

/// H ≈ Y(ΩᵀY)⁺Yᵀ = BᵀB, whose eigenvectors follow from those of the small BBᵀ.
Nystrom::Factors Nystrom::decompose() {
  constexpr double negligible = 1e-2;  // beside the I in H + I
  const MatrixView sketch{sketch_.data(), rank_, size(), size()};
  const HostArray<double> core = product_of({tests_.data(), rank_, size(), size()}, sketch.transposed());
  const Vector whitening = inverse_root(core, rank_, 0, 1e-14, values_);
  const int kept = static_cast<int>(values_.size());
  const HostArray<double> root = product_of({whitening.data(), kept, rank_, rank_}, sketch);
  const MatrixView b{root.data(), kept, size(), size()};
  Vector turn = inverse_root(product_of(b, b.transposed()), kept, negligible, 1e-14, values_);
  tail_ = std::ssize(values_) == rank_ && rank_ < size() ? values_.back() : 0;
  return {std::move(turn), root};
}

void Nystrom::add_solution(const DeviceVector& residual, const DeviceVector& result) const {
  Workers& workers = system_.workers();
  const Index* columns = device_.columns.data();
  const double* scale = device_.scale.data();
  const double* means = device_.means.data();
  const double* gains = device_.gains.data();
  const double* given = residual.data();
  double* out = result.data();
  double* x = device_.spare.data();
  double* weights = x + size();
  const double rest = 1 / (1 + tail_);
  const MatrixView vectors{device_.vectors.data(), static_cast<int>(values_.size()), size(), size()};

  for_entries(
      workers, "scale_residual", size(),
      KOKKOS_LAMBDA(Index i) { x[i] = scale[i] * given[columns[i]] - means[i] * given[0]; });
  multiply_vector(workers, vectors, x, weights, false);
  for_entries(workers, "weigh_directions", vectors.rows, KOKKOS_LAMBDA(Index k) { weights[k] *= gains[k]; });
  set_scaled(workers, size(), rest, x, x);
  if (vectors.rows > 0) multiply_vector(workers, vectors.transposed(), weights, x, true);
  for_entries(workers, "scale_solution", size(), KOKKOS_LAMBDA(Index i) { out[columns[i]] += scale[i] * x[i]; });
  const double mean = sum_entries(workers, "mean_solution", size(), KOKKOS_LAMBDA(Index i) { return means[i] * x[i]; });
  for_entries(workers, "shift_intercept", 1, KOKKOS_LAMBDA(Index i) { out[i] -= mean; });
}

std::vector<TermColumns> Nystrom::leading_directions(int first, int most) const {
  const int count = std::min(most, static_cast<int>(values_.size()));
  if (count == 0) return {};
  return as_parts(download(system_.workers().space(), device_.vectors.data(), Index{count} * size()).data(), first,
                  count);
}

}  // namespace tamarack::internal
