#pragma once

#include "design/blocks.hpp"

namespace tamarack::internal {

/// A group's usable rows. Kernels work on (y - centre) / scale, so that no offset or magnitude of y costs digits.
struct GroupTotals {
  Index rows = 0;
  double least_weight = 1;
  double centre = 0;
  double scale = 1;
};

/// By group, and the same on all of a team's ranks.
struct Survey {
  HostArray<GroupTotals> totals;
  HostMatrix<double> ranges;  ///< the least and greatest of each input; NaN for an empty group
  std::vector<Index> dropped;
  std::vector<std::uint32_t> checksums;  ///< of the usable rows, in any order
};

/// Sees a block once, with a flag for each row of its table that is 1 where the row is usable.
using BlockVisitor = std::function<void(const LoadedBlock&, const Array<std::uint8_t>& usable)>;

/// The first pass over the training rows, by the whole team. It rejects infinite values and negative weights.
Survey survey_groups(Workers& workers, Blocks& blocks, Index inputs, const BlockVisitor& visit);

}  // namespace tamarack::internal
