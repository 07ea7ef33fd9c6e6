// A tail is the end of some groups' rows, from which their history goes on. See `History::tail` for its columns.
#pragma once

#include "shard/shard.hpp"

namespace tamarack::internal {

/// Which of a tail's rows these groups have.
Span rows_of_groups(const Table& tail, Span groups);

/// Joins the tails of a fit's blocks, which come in order.
class TailCollector {
 public:
  explicit TailCollector(double memory) : memory_(memory) {}

  /// One whose first group has trained rows replaces what came before of that group. Another adds to it.
  void add(const Table& piece);

  /// The whole team takes part, and each gets all of it.
  [[nodiscard]] Table finish(const Communicator& team) const;

 private:
  double memory_;
  double bytes_ = 0;
  std::vector<Table> pieces_;
};

/// The tail that each of a shard's blocks goes on from. A group that is cut by time takes it from the block before.
class Tails {
 public:
  /// The tail at the end of a block's last group, given the one that the block goes on from.
  using Step = std::function<Table(Index block, const Table& tail)>;

  /// Groups begin from `base`. With a `step`, the whole team takes part, and an error is thrown on all of it.
  Tails(const Shard& shard, Table base, const Step& step);

  [[nodiscard]] Table of(Index block) const;

 private:
  [[nodiscard]] Table base_of(Span groups) const;

  /// False if the block has that tail already.
  bool hand_to(Index block, const Table& tail);

  const Shard& shard_;
  Table base_;
  Spool spool_;
  std::vector<Index> handed_;  ///< by block: its first group's tail in the spool, or -1
};

}  // namespace tamarack::internal
