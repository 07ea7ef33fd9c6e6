#pragma once

#include "cluster/communicator.hpp"
#include "core/resume_store.hpp"
#include "smoothing/descent.hpp"
#include "terms/basis.hpp"

namespace tamarack::internal {

/// A copy of one Descent on the host.
struct HostDescent {
  std::vector<Bracket> brackets;
  std::vector<double> numbers;
  DescentState state;

  [[nodiscard]] Descent view() { return {static_cast<int>(brackets.size()), brackets.data(), numbers.data(), state}; }
};

/// The memory of a batch of descents, on the device and by member.
struct Descents {
  Descents(const ExecutionSpace& space, const std::vector<PenaltyBlock>& blocks, Index margins, Index members);

  [[nodiscard]] KOKKOS_INLINE_FUNCTION int parameters() const { return static_cast<int>(tuned.size()); }
  [[nodiscard]] HostDescent fetch(const ExecutionSpace& space, Index member) const;

  Array<PenaltyBlock> tuned;
  Matrix<double> ap;  ///< for every margin. A descent writes its next point, and at last its answer, to the tuned ones
  Matrix<Bracket> brackets;
  Matrix<double> values;  ///< the CriterionValue at `ap`
  Matrix<double> numbers;
  Array<DescentState> states;
};

/// What a batch of descents minimise.
struct Objective {
  /// Fills in the listed members' `values`. False gives up the whole batch.
  std::function<bool(const Array<Index>& members)> evaluate;
  std::vector<Index> members;  ///< those that descend
  std::vector<Index> names;    ///< in the store, by member
  Course course;
  ResumeStore* store;  ///< null where the descents end too soon to be worth keeping
  ResumeStore::Stage stage;
  Communicator ranks{};  ///< all take the root's steps, so that rounding cannot make them disagree
};

/// Runs the descents from their brackets to their ends. False if the objective gave up.
[[nodiscard]] bool minimise(Workers& workers, const Descents& descents, const Objective& objective);

}  // namespace tamarack::internal
