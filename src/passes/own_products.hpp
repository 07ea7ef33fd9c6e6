// The Gram matrices of groups that share most of a reference's columns. See shared_inputs.hpp.
#pragma once

#include "design/design.hpp"
#include "design/partial_layout.hpp"

namespace tamarack::internal {

/// A design split in two: the dense terms that read some inputs, and the others.
struct OwnTerms {
  OwnTerms(const ExecutionSpace& space, const Layout& whole, InputSet own_inputs);

  [[nodiscard]] int count() const { return static_cast<int>(own_columns.size()); }
  [[nodiscard]] bool saves_work() const {
    return count() == 1 || (count() <= lane_count && 2 * count() <= shared.slots);
  }

  Layout own;
  Layout shared;
  std::vector<int> own_columns;     ///< in [Φ, y], of each slot of `own` after the intercept's; the last is y
  std::vector<int> shared_columns;  ///< in Φ, of each column of `shared`
};

/// A group whose inputs, but for those of its own terms, are its reference's row by row.
struct Sharer {
  Segment rows;
  const Segment* reference;
  const double* reference_gram;
  const OwnTerms* terms;
  bool defers;  ///< it has no own term, and only y's row is wanted yet
};

/// Writes each one's Gram matrix, unless its weights or its usable rows turn out not to be its reference's. The result
/// says which agree. Sharers with the same reference and terms are adjacent.
std::vector<bool> complete_grams(Workers& workers, const Design& design, const std::vector<Sharer>& sharers,
                                 const Matrix<double>& grams);

}  // namespace tamarack::internal
