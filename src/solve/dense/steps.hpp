// What is done with a DenseBatch once its Gram matrices are rotated, in order. `tuned` are the smoothing parameters.
#pragma once

#include <tamarack/options.hpp>

#include "passes/passes.hpp"
#include "solve/dense/dense_system.hpp"

namespace tamarack::internal {

void exact_brackets(Workers& workers, const DenseBatch& systems, const Array<PenaltyBlock>& tuned,
                    const Matrix<Bracket>& brackets);

/// For the listed members, once they are assembled.
void exact_sensitivities(Workers& workers, const DenseBatch& systems, Criterion criterion,
                         const Array<PenaltyBlock>& tuned, const Array<Index>& members,
                         const Matrix<double>& sensitivities);

/// Then adds what REML's complexity gains as the weights follow the fit, from the tilt in each member's Iterate.
/// That is in the row of `iterates` that `places` has for it.
void tilt_sensitivities(Workers& workers, const DenseBatch& systems, const Matrix<double>& iterates,
                        const Array<Index>& places, const Array<PenaltyBlock>& tuned, const Array<Index>& members,
                        const Matrix<double>& sensitivities);

/// Solves each member's system from its rotated Gram matrix alone, and finds its edf and residual sum of squares.
/// A member whose error bound from the Gram matrix is too large is left at Stage::check.
void solve_from_grams(Workers& workers, const DenseBatch& systems);

/// Does the work of `residual_products` for the listed members.
using Residuals = std::function<void(const std::vector<Index>& members, const Matrix<double>& vectors,
                                     const Matrix<double>& products)>;

/// Corrects the members that are at Stage::check against their rows, until each settles or is `unsettled`.
void refine_systems(Workers& workers, const DenseBatch& systems, const Residuals& residuals);

/// Ends those members where there are no rows: `ok` if their fitted values are sure, and otherwise `unsettled`.
void settle_without_rows(Workers& workers, const DenseBatch& systems);

/// See PenalisedSolver::write_covariances. Each listed member's go to the row that `places` lists beside it.
void find_covariances(Workers& workers, const DenseBatch& systems, const Array<Index>& members,
                      const Array<Index>& places, const Array<double>& spreads, const Matrix<double>& covariances,
                      const Matrix<double>& unfixed);

/// For each listed row of `matrices`, a `size` × `size` matrix A = LLᵀ with rows `stride` apart, replaces the lower
/// triangle by L⁻¹. Where A is not positive definite, some of the result is not finite.
void invert_cholesky_factors(Workers& workers, const Matrix<double>& matrices, const Array<Index>& members, int size,
                             int stride);

}  // namespace tamarack::internal
