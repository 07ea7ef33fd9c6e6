// No row has two levels of a category, so its block of A is a diagonal D. Tuning eliminates a wide one, and factors
// only the Schur complement of the other columns: n·m² for n levels and m others, in place of (n + m)³.
#pragma once

#include <optional>

#include "solve/dense/steps.hpp"

namespace tamarack::internal {

/// The penalty of the category that tuning eliminates, if one is worth it.
std::optional<PenaltyBlock> find_wide_category(const Basis& basis, const FitOptions& options);

/// REML's sensitivities, for the batches of a dense solver.
class WideCategory {
 public:
  /// `tuned` includes `wide`. `systems` has its matrices, but no batch yet.
  WideCategory(const ExecutionSpace& space, const Basis& basis, const DenseBatch& systems, PenaltyBlock wide,
               std::vector<PenaltyBlock> tuned);

  /// As `assemble_systems` and `exact_sensitivities` do, but it leaves no factor in `systems`.
  void differentiate(Workers& workers, const DenseBatch& systems, const Array<Index>& members,
                     const Matrix<double>& sensitivities);

 private:
  PenaltyBlock wide_;
  int parameter_ = 0;  ///< its place among the tuned
  DenseBatch rest_;    ///< the systems of the other columns, where the category's term has none
  Array<PenaltyBlock> tuned_;
};

}  // namespace tamarack::internal
