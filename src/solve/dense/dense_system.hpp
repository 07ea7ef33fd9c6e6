#pragma once

#include "design/group_totals.hpp"
#include "passes/gram.hpp"
#include "solve/dense/spectra.hpp"
#include "solve/sensitivity.hpp"
#include "solve/status.hpp"

namespace tamarack::internal {

/// How far one group's solve has come.
struct SolveState {
  enum class Stage : std::uint8_t {
    factor,  ///< needs a factorisation, perhaps another with a larger shift
    check,   ///< needs its residual from the rows
    search,  ///< is in a run of conjugate gradients
    done
  };
  Stage stage = Stage::factor;
  Status status = Status::ok;
  bool may_damp = false;  ///< some penalty is below the range where the answer must be exact
  bool inexact_factor = false;
  bool is_shaped = false;  ///< see shapes.hpp

  int rounds = 0;
  int steps = 0;
  int passes = 0;
  double shift = 0;
  double edf = 0;
  double rss = 0;
  double trace = 0;            ///< of A⁻¹
  double residual_energy = 0;  ///< rᵀM⁻¹r
};

/// What a factor says of the solution, without the rows.
struct Solved {
  double edf;
  double rss;
  double trace;  ///< of A⁻¹; not finite if the factor is not

  /// Whether it needs no check against the rows.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool is_trusted(double target_squares) const {
    // The Gram matrix's rounding error, near 1e-15, reaches the solution times the trace of A⁻¹.
    constexpr double largest_trace = 1e7;
    // Below this share of y's sum of squares, the residual's has lost too many digits to cancellation.
    constexpr double least_residual = 1e-5;
    return trace <= largest_trace && rss >= least_residual * target_squares;
  }
};

/// One group's penalised system A·x = b, in the eigenbasis of its penalty and scaled to a diagonal near 1.
struct DenseSystem {
  /// Any weight of ZZᵀ gives the same solution. Refinement takes a light one, whose rounding stays below faint signals.
  static constexpr double light_tie = 1e-6;

  int size;
  Index side;
  double* gram;     ///< [Φ, y]ᵀW[Φ, y]
  double* matrix;   ///< A, and later the inverse of its Cholesky factor, in the lower triangle
  double* means;    ///< of Φ's own columns
  double* scale;    ///< 0 for a coordinate that is held at zero
  double* penalty;  ///< the penalty's share of A's diagonal
  double* right;
  double* solution;
  double* ties;     ///< the diagonal of the ZZᵀ in A (see null_space.hpp); the rest is above the diagonal of `matrix`
  double* freedom;  ///< each coordinate's share of the edf
  SolveState& progress;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION double target_squares() const { return gram[size * side + size]; }

  /// Row i of ZZᵀ·vector.
  [[nodiscard]] KOKKOS_FUNCTION double tied(int i, const double* vector) const {
    double total = ties[i] * vector[i];
    for (int j = 0; ties[i] != 0 && j < size; ++j) {
      if (j != i) total += matrix[lesser(i, j) * side + greater(i, j)] * vector[j];
    }
    return total;
  }

  /// result = L⁻¹·vector, in another array.
  KOKKOS_FUNCTION void solve_lower(const Worker& worker, const double* vector, double* result) const {
    multiply_lower(worker, size, side, matrix, vector, result);
  }

  /// result = L⁻ᵀ·vector, in another array.
  KOKKOS_FUNCTION void solve_upper(const Worker& worker, const double* vector, double* result) const {
    sum_lower_columns(worker, size, side, matrix, result, [=](int i, double entry) { return entry * vector[i]; });
  }

  /// result = A⁻¹·vector. They may be the same array. Returns vectorᵀA⁻¹vector.
  KOKKOS_FUNCTION double apply_inverse(const Worker& worker, const double* vector, double* result,
                                       double* spare) const {
    solve_lower(worker, vector, spare);
    solve_upper(worker, spare, result);
    return worker.sum(size, [=](int i) { return spare[i] * spare[i]; });
  }

  /// Fills `solution` and `freedom`, from the inverse factor.
  KOKKOS_FUNCTION Solved solve(const Worker& worker, double* spare) const {
    const double explained = apply_inverse(worker, right, solution, spare);
    sum_lower_columns(worker, size, side, matrix, spare, [](int /*i*/, double entry) { return entry * entry; });
    worker.lanes(size, [&, shift = progress.shift](int i) {
      const double share = 1 - (penalty[i] + shift) * spare[i] - ties[i] / light_tie;
      freedom[i] = scale[i] == 0 ? 0 : share;
    });
    const double roughness = worker.sum(size, [&](int i) { return penalty[i] * solution[i] * solution[i]; });
    return {worker.sum(size, [&](int i) { return freedom[i]; }), greater(0.0, target_squares() - explained - roughness),
            worker.sum(size, [=](int i) { return spare[i]; }) + 0 * (explained + target_squares())};
  }

  /// After `solve`. A coordinate counts as penalised where `tuned` is above 0, however faint its penalty is.
  [[nodiscard]] KOKKOS_FUNCTION Balance reml_balance(const Worker& worker, double rss, const double* tuned) const {
    const auto is_free = [&](int i) { return !(penalty[i] > (tuned[i] > 0 ? 0 : Balance::faint_penalty)); };
    return {rss + worker.sum(size, [&](int i) { return penalty[i] * solution[i] * solution[i]; }),
            -worker.sum(size,
                        [&](int i) {
                          const double pivot = matrix[i * side + i];
                          return scale[i] == 0
                                     ? 0
                                     : math::log(pivot * pivot * (is_free(i) ? scale[i] * scale[i] : penalty[i]));
                        }),
            math::floor(0.5 + worker.sum(size, [&](int i) { return is_free(i) ? freedom[i] : 0; }))};
  }

  /// Writes L⁻ᵀ, whose square is A⁻¹, to `size` whole rows.
  KOKKOS_FUNCTION void root_of_inverse(const Worker& worker, double* root) const {
    worker.grid(size, static_cast<int>(side), [=, side = side](int i, int j) { root[i * side + j] = 0; });
    worker.each(size, [&](int j) {
      for (int i = 0; i <= j; ++i) root[i * side + j] = matrix[j * side + i];
    });
  }
};

/// The diagonal of one margin's share of a system's penalty, by the columns of its term.
struct PenaltyShare {
  PenaltyBlock block;
  double weight;
  const double* values;
  const double* scale;

  KOKKOS_INLINE_FUNCTION double operator()(int i) const {
    return scale[i] * (weight * values[block.entry_of(i)]) * scale[i];
  }
};

/// The systems of a batch of groups, its members.
struct DenseBatch {
  static constexpr int vector_count = 7;

  Layout layout;
  Matrix<double> ranges;  ///< by group, as `totals` are
  Array<GroupTotals> totals;
  double jitter = 0;

  Array<Index> groups{};  ///< by member, as all below are
  Matrix<double> ap{};
  Spectra spectra{};
  Matrix<double> grams{};
  Matrix<double> matrices{};
  Matrix<double> vectors{};
  Array<SolveState> progress{};

  [[nodiscard]] KOKKOS_INLINE_FUNCTION int side() const { return gram_side(layout.size); }

  [[nodiscard]] TeamShape team() const { return TeamShape::for_matrices(layout.size); }

  [[nodiscard]] KOKKOS_INLINE_FUNCTION DenseSystem operator[](Index member) const {
    const Index n = side();
    double* own = row_of(vectors, member);
    return {layout.size, n,           row_of(grams, member), row_of(matrices, member),
            own,         own + n,     own + 2 * n,           own + 3 * n,
            own + 4 * n, own + 5 * n, own + 6 * n,           progress(member)};
  }

  [[nodiscard]] KOKKOS_FUNCTION PenaltyShare share_of(Index member, const PenaltyBlock& block) const {
    return {block, PenaltyBlock::weight(totals(groups(member)).rows, ap(member, block.margin)),
            spectra.of(member, block.margin).values, (*this)[member].scale + block.first_column};
  }

  /// Writes a number above 0 for each coordinate that one of these blocks penalises, and 0 for the others.
  KOKKOS_FUNCTION void mark_penalised(const Worker& worker, Index member, const Array<PenaltyBlock>& blocks,
                                      double* marks) const {
    worker.lanes(layout.size, [=](int i) { marks[i] = 0; });
    for (std::size_t j = 0; j < blocks.size(); ++j) {
      const PenaltyBlock block = blocks(j);
      worker.each(block.columns, [=, values = spectra.of(member, block.margin).values](int i) {
        marks[block.first_column + i] += values[block.entry_of(i)];
      });
    }
  }

  /// From a solution's coordinates to coefficients of Φ.
  KOKKOS_FUNCTION void to_coefficients(const Worker& worker, Index member, const double* coordinates,
                                       double* coefficients, double* spare) const {
    const double* scale = (*this)[member].scale;
    worker.lanes(layout.size, [=](int i) { coefficients[i] = scale[i] * coordinates[i]; });
    spectra.rotate(worker, layout, member, true, coefficients, 1, spare);
  }
};

/// The members that are at one of the given stages.
std::vector<Index> members_at(const ExecutionSpace& space, const DenseBatch& systems, SolveState::Stage first,
                              SolveState::Stage last);

/// Takes these members' Gram matrices into the eigenbasis, and starts their SolveStates.
void rotate_grams(Workers& workers, const DenseBatch& systems, const Array<Index>& members);

/// Builds A and b. Directions that nothing fixes are tied to zero, so A is positive definite.
void assemble_systems(Workers& workers, const DenseBatch& systems, const Array<Index>& members);

}  // namespace tamarack::internal
