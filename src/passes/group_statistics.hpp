#pragma once

#include "design/blocks.hpp"
#include "design/group_totals.hpp"
#include "terms/basis.hpp"

namespace tamarack::internal {

/// By group, and the same on all of a team's ranks.
struct GroupStatistics {
  HostArray<GroupTotals> totals;
  HostMatrix<double> ranges;  ///< the least and greatest of each input; NaN for an empty group
  std::vector<Index> dropped;
  std::vector<std::uint32_t> checksums;  ///< of the usable rows, in any order
  std::vector<double> mean_weights;
  HostMatrix<std::uint8_t> crowded{};  ///< by input; see LevelsAndPeriod
  HostMatrix<Index> lacking{};         ///< how many dropped rows lack each input, the target, and a weight above 0
  HostMatrix<double> target_ranges{};  ///< as `ranges`, where rows were seen

  /// See `Family::interior`.
  [[nodiscard]] double interior_mean(const Family& family, Index group) const {
    return family.interior(totals(group).centre, mean_weights[group] * static_cast<double>(totals(group).rows));
  }
};

/// Sees a block once, with a flag for each row of its table that is 1 where the row is usable.
using BlockVisitor = std::function<void(const LoadedBlock&, const Array<std::uint8_t>& usable)>;

/// The first pass over the training rows, by the whole team. It rejects infinite values, negative weights, and targets
/// that the family cannot have.
GroupStatistics find_group_statistics(Workers& workers, Blocks& blocks, const Formula& formula,
                                      const BlockVisitor& visit);

/// An input that varies only by rounding would be stretched over a whole basis, so its range becomes one value.
void collapse_rounding(const Formula& formula, const HostMatrix<double>& ranges);

/// The basis to fit with: a widened one if a row on any rank lies past the stated edge of a trend.
Basis basis_to_fit(const Basis& basis, const HostMatrix<double>& ranges, const Communicator& ranks);

/// Fills each group's row of `state` with what its effects learn from its usable rows. The whole team takes part.
/// Throws if the inputs that an effect must see at once need more than `memory`.
void learn_state(const Basis& basis, Blocks& blocks, const GroupStatistics& statistics, double memory,
                 const HostMatrix<double>& state);

}  // namespace tamarack::internal
