#include "solve/iterative/determinant_traces.hpp"

#include <cmath>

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

/// Sums over one term's columns, of a probe and its solution in the eigenbasis.
struct ProbeSums {
  Workers& workers;
  Span columns;

  template <class Term>
  [[nodiscard]] double sum(const Term& term) const {
    const Index first = columns.begin;
    return sum_entries(workers, "probe_trace", columns.size(), Shifted<Term>{term, first});
  }

  template <class Term>
  struct Shifted {
    Term term;
    Index first;
    KOKKOS_FUNCTION double operator()(Index i) const { return term(first + i); }
  };

  struct Penalised {
    const double *b, *x, *penalty;
    double least;
    KOKKOS_FUNCTION double operator()(Index i) const { return penalty[i] > least ? b[i] * x[i] : 0; }
  };

  struct Freedom {
    const double *b, *x, *ratio;
    KOKKOS_FUNCTION double operator()(Index i) const { return b[i] * ratio[i] * x[i]; }
  };

  struct Curvature {
    const double *b, *x, *penalty, *left, *right;
    KOKKOS_FUNCTION double operator()(Index i) const { return left[i] * right[i] * x[i] * (b[i] + penalty[i] * x[i]); }
  };
};

/// How many directions of a term no penalty reaches, other than a constant.
double known_null_directions(const TermSystem& term) {
  double count = 1;
  for (const MarginPenalty& margin : term.margins) count *= margin.unit.null_dimension.value_or(0);
  return std::max(0.0, count - 1);
}

}  // namespace

DeterminantTraces::DeterminantTraces(const MatrixFreeSystem& system, const Eigenbasis& eigenbasis,
                                     const std::vector<PenaltyBlock>& tuned)
    : system_(system),
      eigenbasis_(eigenbasis),
      tuned_(tuned),
      penalty_(allocate<DeviceVector>("penalty_eigenvalues", system.size())),
      ratios_(allocate<Matrix<double>>("penalty_ratios", tuned.size(), system.size())),
      rotated_(allocate<Matrix<double>>("rotated_probe", 2, system.size())),
      freedoms_(tuned.size()),
      energies_(tuned.size()),
      curvatures_(tuned.size() * tuned.size()) {
  Workers& workers = system.workers();
  Kokkos::deep_copy(workers.space(), penalty_, system.ridge());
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
  edf_ += dot(workers, right, solution);
  for (std::size_t j = 0; j < energies.size(); ++j) energies_[j] += energies[j];
  set_scaled(workers, system_.size(), 1, right.data(), row_of(rotated_, 0));
  set_scaled(workers, system_.size(), 1, solution.data(), row_of(rotated_, 1));
  workers.run("rotate_probe", 2, EigenbasisTask{eigenbasis_.layout, eigenbasis_.spectra, rotated_});
  for (int index = 0; index < std::ssize(terms_); ++index) {
    const TermSystem& term = system_.terms()[index];
    if (terms_[index].is_diagonalised) add_diagonalised(index);
    if (terms_[index].is_diagonalised || term.held) continue;
    const DeviceVector own(solution.data() + term.columns.begin, term.columns.size());
    const DeviceVector force = zero_vector(workers, term.columns.size());
    system_.add_penalty(term, own.data(), force.data());
    terms_[index].energy += dot(workers, own, force);
    terms_[index].penalised += system_.term_freedom(term, right, solution) - known_null_directions(term);
  }
}

void DeterminantTraces::add_diagonalised(int term) {
  const TermSystem& own = system_.terms()[term];
  const double* b = row_of(rotated_, 0);
  const double* x = row_of(rotated_, 1);
  const ProbeSums probe{system_.workers(), own.columns};
  const auto [first, last] = std::ranges::equal_range(tuned_, term, {}, &PenaltyBlock::term);
  const double least = first == last ? Balance::faint_penalty * own.data_level : 0;
  terms_[term].penalised += probe.sum(ProbeSums::Penalised{b, x, penalty_.data(), least});
  for (Index j = first - tuned_.begin(); j < last - tuned_.begin(); ++j) {
    freedoms_[j] += probe.sum(ProbeSums::Freedom{b, x, row_of(ratios_, j)});
    for (Index k = first - tuned_.begin(); k <= j; ++k) {
      curvatures_[j * tuned_.size() + k] +=
          probe.sum(ProbeSums::Curvature{b, x, penalty_.data(), row_of(ratios_, j), row_of(ratios_, k)});
    }
  }
}

double DeterminantTraces::finish(const Sensitivity& fit) const {
  for (int j = 0; j < fit.size(); ++j) {
    const TermSums& term = terms_[tuned_[j].term];
    // With no eigenbasis, margins share their term's edf as they share its energy.
    const double estimate = term.energy > 0 ? term.penalised * energies_[j] / term.energy : freedoms_[j];
    // The energy is a lower bound with far less noise, and all of the edf where the penalty is stiff.
    const double freedom = std::max(estimate, energies_[j]);
    fit.complexity_slope(j) = -freedom / probes_;
    for (int k = 0; k <= j; ++k)
      fit.complexity_curvature(j, k) = fit.complexity_curvature(k, j) = curvatures_[j * tuned_.size() + k] / probes_;
    fit.complexity_curvature(j, j) += (term.is_diagonalised ? freedom - estimate : freedom + energies_[j]) / probes_;
  }
  double unpenalised = edf_;
  for (const TermSums& term : terms_) unpenalised -= term.penalised;
  return std::max(1.0, std::round(unpenalised / probes_));
}

}  // namespace tamarack::internal
