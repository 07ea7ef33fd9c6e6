#pragma once

#include "cluster/communicator.hpp"
#include "shard/spool.hpp"

namespace tamarack::internal {

/// A run of places, and the rank that has it.
struct Stretch {
  Span places;
  Index rank;
  Index number;  ///< among that rank's
};

/// Every rank's runs, in the order of their places.
std::vector<Stretch> gather_stretches(const std::vector<Span>& own, const Communicator& ranks);

/// Brings rows from all ranks to numbered places, of which each rank has some runs.
class Shuffle {
 public:
  /// Some rows, and the place of each. A place that no rank has drops its row.
  struct Load {
    Table table;
    std::vector<Index> places;
  };

  Shuffle(std::vector<Span> own, double memory, Communicator ranks);

  /// Every rank calls this once, with its own number of loads.
  void send(Index loads, const std::function<Load(Index)>& load);

  /// One of this rank's runs, in order, once. It has no columns if no row came.
  Table take(Index run);

 private:
  [[nodiscard]] std::vector<Bytes> sort_out(const Load& load) const;

  std::vector<Span> own_;
  Communicator ranks_;
  std::vector<Stretch> stretches_;
  Spool spool_;
  std::vector<std::vector<Index>> arrived_;  ///< for each run, its tables in the spool
};

}  // namespace tamarack::internal
