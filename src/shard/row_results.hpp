#pragma once

#include "shard/shard.hpp"

namespace tamarack::internal {

/// Columns of floats that were computed block by block, back in the order of the source's rows.
class RowResults {
 public:
  /// `compute(block)` gives the `names` columns for a block's rows. Rows in no block get NaN. Every rank takes part.
  RowResults(const Shard& shard, const std::vector<std::string>& names, const std::function<Table(Index)>& compute);

  /// This rank's runs of rows, which the source can read too.
  [[nodiscard]] const std::vector<Span>& runs() const { return runs_; }
  [[nodiscard]] Table read(Index run) const { return spool_.read(run); }

 private:
  std::vector<Span> runs_;
  Spool spool_;
};

}  // namespace tamarack::internal
