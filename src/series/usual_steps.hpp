#pragma once

#include "shard/shard.hpp"
#include "terms/formula.hpp"

namespace tamarack::internal {

/// Whether an input measures gaps in its group's usual steps.
bool counts_steps(const Formula& formula);

/// For each of the shard's groups, the usual time from one selected row to the next: the mean of the gaps near their
/// median, which suits months too. NaN with no two times. The whole team takes part, and an error is thrown on all.
HostArray<double> find_usual_steps(const Shard& shard, const RowSelector& selector);

}  // namespace tamarack::internal
