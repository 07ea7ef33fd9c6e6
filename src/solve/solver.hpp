#pragma once

#include "core/resume_store.hpp"
#include "passes/group_statistics.hpp"
#include "passes/normal_equations.hpp"
#include "solve/plan.hpp"
#include "solve/sensitivity.hpp"

namespace tamarack::internal {

/// What a solver reads of a rank's groups.
struct SolveContext {
  const ExecutionSpace& space;
  const Basis& basis;
  const Design& design;  ///< with no rows
  Passes* passes;        ///< null if there are no rows, and `kept` has every group
  NormalEquations& kept;
  const GroupStatistics& statistics;
  HostMatrix<double> state;  ///< what the terms learnt from each group
  HostMatrix<double> ap;     ///< each group's, for the margins that are not tuned
  const FitOptions& options;
  const Plan& plan;
  std::vector<PenaltyBlock> tuned;  ///< the blocks whose λ is a smoothing parameter
  ResumeStore& resume_store;
  std::function<double(double rows, double edf)> edf_tolerance;  ///< the standard error that an estimate may have
};

/// How one solve ended. What the solver did not compute is NaN.
struct Solution {
  Status status = Status::ok;
  Index iterations = 0;
  double residual = missing;
  double rss = missing;
  double edf = missing;
  double weight_sum = missing;
  double target_squares = missing;
  Balance reml{};
};

/// By member, on the device, and for the working y. The matrices count only where the status is `ok`.
struct Solutions {
  Array<Solution> outcomes;
  Matrix<double> coefficients{};
  Matrix<double> column_means{};  ///< of Φ, weighted
  Matrix<double> term_edf{};

  /// Over the training rows, for the member's coefficients in any units.
  [[nodiscard]] KOKKOS_FUNCTION double term_mean(Index member, const TermLayout& term, const double* scaled) const {
    double mean = 0;
    for (int i = term.column; i < term.column + term.shape.columns; ++i) mean += column_means(member, i) * scaled[i];
    return mean;
  }
};

/// Solves (ΦᵀWΦ + T·P)·θ = ΦᵀWy for a batch of groups, its members. Every matrix here is on the device, and has a row
/// for each member. `ap` has log₁₀ λ for each margin.
class PenalisedSolver {
 public:
  PenalisedSolver() = default;
  TAMARACK_PINNED(PenalisedSolver);
  virtual ~PenalisedSolver() = default;

  [[nodiscard]] virtual Solver kind() const = 0;
  [[nodiscard]] virtual Index largest_batch() const = 0;

  /// Makes these groups, in ascending order, the batch.
  virtual void load(const std::vector<Index>& groups) = 0;

  /// One for each smoothing parameter.
  virtual void find_brackets(const Matrix<Bracket>& brackets) = 0;

  /// Writes the listed members' Sensitivity. False if a solve did not converge, which only a batch of one can do.
  [[nodiscard]] virtual bool differentiate(const Matrix<double>& ap, const Array<Index>& members,
                                           const Matrix<double>& sensitivities) = 0;

  virtual Solutions solve(const Matrix<double>& ap) = 0;

  /// After `solve`, writes spread²·(ΦᵀWΦ + T·P)⁻¹, and a blend of the directions in which that has no bound. Unlike the
  /// rest, these two are by group.
  virtual void write_covariances(const Array<double>& spreads, const Matrix<double>& covariances,
                                 const Matrix<double>& unfixed) = 0;

  /// After `solve`, (ΦᵀWΦ + T·P)⁻¹ itself for each listed member; empty where there is no factor.
  virtual Matrix<double> inverses(const std::vector<Index>& /*members*/) { return {}; }
};

/// Whether the dense solver's REML allows for the tilts of Iterates, which takes whole inverses.
inline bool takes_tilts(const Family& family, int coefficients) {
  return family.link != Link::identity && coefficients <= 1500;
}

/// Through Gram matrices and their Cholesky factors, many groups at a time.
std::unique_ptr<PenalisedSolver> dense_solver(const SolveContext& context);

/// By conjugate gradients, with a pass over the rows at each step, one group at a time.
std::unique_ptr<PenalisedSolver> iterative_solver(const SolveContext& context);

}  // namespace tamarack::internal
