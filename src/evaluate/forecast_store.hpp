#pragma once

#include "checkpoint/checkpoint.hpp"
#include "evaluate/origins.hpp"

namespace tamarack::internal {

/// Results for each of a table's rows, which are all NaN.
HostMatrix<double> no_forecasts(Index columns, Index rows);

/// The forecasts of a shard's blocks, as they come origin by origin, and their copy in a checkpoint.
class ForecastStore {
 public:
  ForecastStore(const Shard& shard, const Origins& origins, std::vector<std::string> names)
      : shard_(shard),
        origins_(origins),
        names_(std::move(names)),
        spool_(shard.source().budget.spool_bytes()),
        entries_(shard.blocks()) {}

  /// Those of the rows of a block's grouping. `results` has a row for each of the names, in its table's order.
  void add(Index number, const Block& block, const HostMatrix<double>& results);

  /// All of a block's, once, with NaN in its other rows.
  Table take(Index number, Index rows);

  /// Appends those that were added since the last time.
  void write(Checkpoint& checkpoint);

  using Visitor = std::function<void(const Block& block, const HostMatrix<double>& results)>;

  /// Takes the selected rows' forecasts from a checkpoint, and shows each block to `visit`. Where any rank lacks one,
  /// it takes none and returns false. Every rank takes part.
  bool restore(const Checkpoint& checkpoint, const RowSelector& selector, const Visitor& visit);

 private:
  /// Bounds some rows. Blocks are cut by group, and then by place or by time, so few of them meet one record.
  struct Cover {
    Span groups;
    Span places{std::numeric_limits<Index>::max(), 0};  ///< in the table
    double earliest = infinity;
    double latest = -infinity;

    [[nodiscard]] bool meets(const Cover& other) const {
      return groups.begin < other.groups.end && other.groups.begin < groups.end && places.begin < other.places.end &&
             other.places.begin < places.end && earliest <= other.latest && other.earliest <= latest;
    }
  };

  [[nodiscard]] Cover cover_of(Index number, const Block& block) const;

  const Shard& shard_;
  const Origins& origins_;
  std::vector<std::string> names_;
  Spool spool_;
  std::vector<std::vector<Index>> entries_;         ///< by block, in the spool
  std::vector<std::pair<Cover, Index>> unwritten_;  ///< each with its entry
};

}  // namespace tamarack::internal
