// GCV from Gram matrices alone, for a batch of groups at once.
#pragma once

#include "solve/systems.hpp"
#include "tune/descent.hpp"

namespace tamarack::internal {

/// What the tuning of a batch keeps, by member.
struct Tuning {
  Tuning(const ExecutionSpace& space, const std::vector<Knob>& list, Index members, double edf_weight);

  Array<Knob> knobs;
  double gamma;
  Matrix<Bracket> brackets;
  Matrix<double> scores;
  Matrix<double> descents;
  Array<DescentState> states;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION int size() const { return static_cast<int>(knobs.size()); }
};

/// Fills `tuning.brackets`. The Gram matrices are rotated, here and below.
void find_brackets(Workers& workers, const Systems& systems, const Tuning& tuning);

/// Fills `tuning.scores` for the listed members, at their `ap`.
void find_scores(Workers& workers, const Systems& systems, const Tuning& tuning, const Array<Index>& members);

}  // namespace tamarack::internal
