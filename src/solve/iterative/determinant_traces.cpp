#include "solve/iterative/determinant_traces.hpp"

#include <cmath>

#include "core/lapack.hpp"

namespace tamarack::internal {
namespace {

struct EigenbasisTask {
  Layout layout;
  Spectra spectra;
  Matrix<double> vectors;

  KOKKOS_FUNCTION double* scratch(Arena& arena) const { return arena.take<double>(layout.size); }
  KOKKOS_FUNCTION void operator()(const Worker& worker, double* spare, Index item) const {
    spectra.rotate(worker, layout, 0, false, row_of(vectors, item), 1, spare);
  }
};

/// Adds a margin's diagonal of T·P to its term's columns of `sums`.
void add_eigenvalues(Workers& workers, const Spectra& spectra, const MarginPenalty& margin, double* sums) {
  const PenaltyBlock block = margin.block;
  const double weight = margin.weight;
  for_entries(
      workers, "eigenvalues", block.columns, KOKKOS_LAMBDA(Index i) {
        sums[block.first_column + i] +=
            weight * spectra.of(0, block.margin).values[block.entry_of(static_cast<int>(i))];
      });
}

void divide_by(Workers& workers, Index count, const double* totals, double* shares) {
  for_entries(
      workers, "penalty_ratios", count,
      KOKKOS_LAMBDA(Index i) { shares[i] = shares[i] > 0 ? shares[i] / totals[i] : 0; });
}

/// With N the inverse of the probes' matrix of bᵀx, the weights that their leave-one-out estimates add up to: of bᵢ∘xₖ,
/// and then of (G·xᵢ)∘xₖ.
Vector nystrom_weights(Vector products, int count) {
  // Any ridge keeps the estimates unbiased. This one is above the error of the solves, and below an edf that matters.
  constexpr double ridge = 0.01;
  const std::size_t n = count;
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t k = 0; k < i; ++k)
      products[i * n + k] = products[k * n + i] = (products[i * n + k] + products[k * n + i]) / 2;
  }
  const lapack::SingularSystem eigen = lapack::symmetric_system(count, std::move(products));
  Vector inverse(n * n);
  for (std::size_t e = 0; e < eigen.vectors.size() / n; ++e) {
    const double* v = eigen.vectors.data() + e * n;
    for (std::size_t i = 0; i < n * n; ++i)
      inverse[i] += v[i / n] * v[i % n] / (std::max(0.0, eigen.values[e]) + ridge);
  }
  Vector weights(2 * n * n);
  for (std::size_t left_out = 0; left_out < n; ++left_out) {
    const double* own = inverse.data() + left_out * n;
    for (std::size_t k = 0; k < n; ++k) weights[left_out * n + k] = own[k] / own[left_out];
    for (std::size_t i = 0; i < n * n; ++i) weights[n * n + i] += inverse[i] - own[i / n] * own[i % n] / own[left_out];
  }
  return weights;
}

struct ProductsTask : WithoutScratch {
  Matrix<double> probes;
  int count;
  double* products;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const double* b = row_of(probes, item / count * 2);
    const double* x = row_of(probes, item % count * 2 + 1);
    const double total = worker.sum(static_cast<int>(probes.extent(1)), [=](int i) { return b[i] * x[i]; });
    worker.once([=, out = products + item] { *out = total; });
  }
};

void add_diagonals(Workers& workers, const Matrix<double>& probes, int count, const double* weights,
                   const double* penalty, double* freedom, double* squares) {
  for_entries(
      workers, "probe_diagonals", static_cast<Index>(probes.extent(1)), KOKKOS_LAMBDA(Index c) {
        for (int i = 0; i < count; ++i) {
          const double b = probes(2 * i, c);
          const double x = probes(2 * i + 1, c);
          squares[c] += x * x;
          for (int k = 0; k < count; ++k)
            freedom[c] += (weights[i * count + k] * b + weights[(count + i) * count + k] * (b - penalty[c] * x)) *
                          probes(2 * k + 1, c);
        }
      });
}

/// Σ left·right·values on a term's columns. A null `right` is 1.
double weighted_sum(Workers& workers, Span columns, const double* left, const double* right, const double* values) {
  const Index first = columns.begin;
  return sum_entries(
      workers, "penalty_trace", columns.size(), KOKKOS_LAMBDA(Index i) {
        return left[first + i] * (right != nullptr ? right[first + i] : 1) * values[first + i];
      });
}

double sum_unpenalised(Workers& workers, Span columns, const double* penalty, double least, const double* freedom) {
  const Index first = columns.begin;
  return sum_entries(
      workers, "unpenalised", columns.size(),
      KOKKOS_LAMBDA(Index i) { return penalty[first + i] > least ? 0 : freedom[first + i]; });
}

void multiply_into(Workers& workers, Index count, const double* factors, const double* addends, double* values) {
  for_entries(
      workers, "penalty_energy", count, KOKKOS_LAMBDA(Index i) { values[i] = factors[i] * values[i] + addends[i]; });
}

/// How many directions of a term no penalty reaches, other than a constant.
double known_null_directions(const TermSystem& term) {
  double count = 1;
  for (const MarginPenalty& margin : term.margins) count *= margin.unit.null_dimension.value_or(0);
  return std::max(0.0, count - 1);
}

}  // namespace

DeterminantTraces::DeterminantTraces(const MatrixFreeSystem& system, const Eigenbasis& eigenbasis,
                                     const std::vector<PenaltyBlock>& tuned, int probes)
    : system_(system),
      eigenbasis_(eigenbasis),
      tuned_(tuned),
      penalty_(allocate<DeviceVector>("penalty_eigenvalues", system.size())),
      ratios_(allocate<Matrix<double>>("penalty_ratios", tuned.size(), system.size())),
      rotated_(allocate<Matrix<double>>("rotated_probes", 2 * std::min(probes, eigenbasis.most_probes), system.size())),
      freedom_(zero_vector(system.workers(), system.size())),
      squares_(zero_vector(system.workers(), system.size())),
      energies_(tuned.size()) {
  Workers& workers = system.workers();
  fill(workers.space(), penalty_, system.ridge());
  set_zero(workers, 1, penalty_.data());
  set_zero(workers, static_cast<Index>(ratios_.size()), ratios_.data());
  for (const TermSystem& term : system.terms()) {
    const auto is_known = [&](const MarginPenalty& own) {
      return own.unit.is_diagonal() || own.unit.size <= eigenbasis.largest;
    };
    if (!terms_.emplace_back(TermSums{!term.held && std::ranges::all_of(term.margins, is_known)}).is_diagonalised)
      continue;
    for (const MarginPenalty& margin : term.margins)
      add_eigenvalues(workers, eigenbasis.spectra, margin, penalty_.data());
  }
  for (Index j = 0; j < std::ssize(tuned); ++j) {
    const TermSystem& term = system.terms()[tuned[j].term];
    if (!terms_[tuned[j].term].is_diagonalised) continue;
    add_eigenvalues(workers, eigenbasis.spectra, term.margins[tuned[j].margin - term.first_margin], row_of(ratios_, j));
    divide_by(workers, term.columns.size(), penalty_.data() + term.columns.begin,
              row_of(ratios_, j) + term.columns.begin);
  }
}

void DeterminantTraces::add_probe(const DeviceVector& right, const DeviceVector& solution, const Vector& energies) {
  Workers& workers = system_.workers();
  ++probes_;
  for (std::size_t j = 0; j < energies.size(); ++j) energies_[j] += energies[j];
  set_scaled(workers, system_.size(), 1, right.data(), row_of(rotated_, Index{2} * held_));
  set_scaled(workers, system_.size(), 1, solution.data(), row_of(rotated_, Index{2} * held_ + 1));
  if (2 * ++held_ == static_cast<int>(rotated_.extent(0))) add_held_probes();
  for (int index = 0; index < std::ssize(terms_); ++index) {
    const TermSystem& term = system_.terms()[index];
    if (terms_[index].is_diagonalised || term.held) continue;
    const DeviceVector own(solution.data() + term.columns.begin, term.columns.size());
    const DeviceVector force = zero_vector(workers, term.columns.size());
    system_.add_penalty(term, own.data(), force.data());
    terms_[index].energy += dot(workers, own, force);
    terms_[index].penalised += system_.term_freedom(term, right, solution) - known_null_directions(term);
  }
}

void DeterminantTraces::add_held_probes() {
  Workers& workers = system_.workers();
  const int count = std::exchange(held_, 0);
  if (count == 0) return;
  workers.run("rotate_probes", Index{2} * count, EigenbasisTask{eigenbasis_.layout, eigenbasis_.spectra, rotated_});
  const Index pairs = Index{count} * count;
  double* products = workers.results(pairs);
  workers.run("probe_products", pairs, ProductsTask{{}, rotated_, count, products});
  const DeviceVector weights =
      upload(workers.space(), "probe_weights", nystrom_weights(download(workers.space(), products, pairs), count));
  add_diagonals(workers, rotated_, count, weights.data(), penalty_.data(), freedom_.data(), squares_.data());
}

double DeterminantTraces::finish(const Sensitivity& fit) {
  add_held_probes();
  Workers& workers = system_.workers();
  const DeviceVector& bends = squares_;
  multiply_into(workers, system_.size(), penalty_.data(), freedom_.data(), bends.data());
  for (int j = 0; j < fit.size(); ++j) {
    const TermSums& term = terms_[tuned_[j].term];
    const Span columns = system_.terms()[tuned_[j].term].columns;
    // With no eigenbasis, margins share their term's edf as they share its energy.
    const double estimate = term.energy > 0
                                ? term.penalised * energies_[j] / term.energy
                                : weighted_sum(workers, columns, row_of(ratios_, j), nullptr, freedom_.data());
    // The energy estimates a lower bound, and unlike the estimate it cannot be negative.
    const double freedom = std::max(estimate, energies_[j] / 2);
    fit.complexity_slope(j) = -freedom / probes_;
    for (int k = j; k >= 0 && tuned_[k].term == tuned_[j].term; --k) {
      fit.complexity_curvature(j, k) = fit.complexity_curvature(k, j) =
          weighted_sum(workers, columns, row_of(ratios_, j), row_of(ratios_, k), bends.data()) / probes_;
    }
    fit.complexity_curvature(j, j) += (term.is_diagonalised ? freedom - estimate : freedom + energies_[j]) / probes_;
  }
  double unpenalised = sum_unpenalised(workers, {0, 1}, penalty_.data(), infinity, freedom_.data()) / probes_;
  for (int index = 0; index < std::ssize(terms_); ++index) {
    const TermSystem& term = system_.terms()[index];
    const double least =
        std::ranges::count(tuned_, index, &PenaltyBlock::term) > 0 ? 0 : Balance::faint_penalty * term.data_level;
    if (term.held) continue;
    unpenalised += terms_[index].is_diagonalised
                       ? sum_unpenalised(workers, term.columns, penalty_.data(), least, freedom_.data()) / probes_
                       : known_null_directions(term);
  }
  return std::max(1.0, std::round(unpenalised));
}

}  // namespace tamarack::internal
