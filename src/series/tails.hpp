// A tail is the end of some groups' rows, from which their history goes on. See `History::tail` for its columns.
#pragma once

#include "shard/shard.hpp"

namespace tamarack::internal {

/// Which of a tail's rows these groups have.
Span rows_of_groups(const Table& tail, Span groups);
Table tail_of_groups(const Table& tail, Span groups);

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

  /// Groups begin from `base`.
  Tails(const Shard& shard, Table base);

  /// Passes each tail on to the next block, with the whole team. An error is thrown on all of it. A `guess` is a
  /// quicker step that is often right. With one, a rank's only block takes its step even if none goes on from it, in
  /// case that readies the block.
  void relay(const Step& step, const Step& guess = {});

  [[nodiscard]] Table of(Index block) const;

 private:
  /// Takes the step for the stale blocks, and marks those whose tail it changes.
  void run_round(const Step& step, std::vector<bool>& stale, Index next_rank, bool even_if_last);

  /// False if the block has that tail already.
  bool hand_to(Index block, const Table& tail);

  const Shard& shard_;
  Table base_;
  Spool spool_;
  std::vector<Index> handed_;  ///< by block: its first group's tail in the spool, or -1
};

}  // namespace tamarack::internal
