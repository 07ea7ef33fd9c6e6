#pragma once

#include "shard/shard.hpp"
#include "workflow/checkpoint.hpp"

namespace tamarack::internal {

/// The forecasts of a shard's blocks, as they come origin by origin, and their copy in a checkpoint.
class ForecastStore {
 public:
  explicit ForecastStore(const Shard& shard)
      : shard_(shard), spool_(shard.source().budget.spool_bytes()), entries_(shard.blocks()) {}

  /// Those of the rows of a block's grouping. `predictions` has one for each row of its table.
  void add(Index number, const Block& block, const double* predictions);

  /// All of a block's, once, with NaN in its other rows.
  std::vector<double> take(Index number, Index rows);

  /// Appends those that were added since the last time.
  void write(Checkpoint& checkpoint);

  using Visitor = std::function<void(const Block& block, const double* predictions)>;

  /// Takes the selected rows' forecasts from a checkpoint, and shows each block to `visit`. Where any rank lacks one,
  /// it takes none and returns false. Every rank takes part.
  bool restore(const Checkpoint& checkpoint, const RowSelector& selector, const Visitor& visit);

 private:
  const Shard& shard_;
  Spool spool_;
  std::vector<std::vector<Index>> entries_;         ///< by block, in the spool
  std::vector<std::pair<Index, Index>> unwritten_;  ///< each a block and an entry
};

}  // namespace tamarack::internal
