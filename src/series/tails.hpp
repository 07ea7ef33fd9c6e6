// A tail is the end of some groups' rows, from which their history goes on. It is sorted by group, and then by time.
// See `History::tail` for its columns.
#pragma once

#include "shard/shard.hpp"

namespace tamarack::internal {

/// What a block's history goes on from.
struct Past {
  Table stored{};                   ///< the model's tail
  HostArray<double> usual_steps{};  ///< by the shard's groups, if the formula counts them
  Table handed{};                   ///< the tail of the rows before the block, which covers `stored` up to its end
  /// In an update, the groups before this number take all of `stored`, and not only what precedes their rows.
  Index completed_groups = -1;
};

/// Which of a tail's rows these groups have.
Span rows_of_groups(const Table& tail, Span groups);
Table tail_of_groups(const Table& tail, Span groups);

/// Those of one group that come after a time.
Span rows_after(const Table& tail, Index group, double time);

/// Sorts rows by group, where each group's are in time order already.
Table sorted_by_group(const Table& tail);

/// Joins the tails of a fit's blocks, which come in order.
class TailCollector {
 public:
  TailCollector(const SeriesMap& series, double memory) : series_(series), memory_(memory) {}

  /// A series that has trained rows in the piece loses those that came before. Another adds to them.
  void add(const Table& piece);

  /// The whole team takes part, and each gets all of it.
  [[nodiscard]] Table finish(const Communicator& team) const;

 private:
  /// In rising order.
  [[nodiscard]] std::vector<Index> trained_series(const Table& tail) const;
  /// The rows of these series, or those of all others.
  [[nodiscard]] Table pick(const Table& tail, const std::vector<Index>& series, bool listed) const;

  const SeriesMap& series_;
  double memory_;
  double bytes_ = 0;
  std::vector<Table> pieces_;
};

/// What each of a shard's blocks goes on from. A bundle that is cut by time takes a tail from the block before.
class Tails {
 public:
  /// The tail at the end of a block's last bundle, given what the block goes on from.
  using Step = std::function<Table(Index block, const Past& past)>;

  /// Groups begin from `base`.
  Tails(const Shard& shard, Past base);

  [[nodiscard]] const HostArray<double>& usual_steps() const { return base_.usual_steps; }
  /// The tails are then due for another relay.
  void set_usual_steps(const HostArray<double>& steps) { base_.usual_steps = steps; }

  /// Passes each tail on to the next block, with the whole team. An error is thrown on all of it. A `guess` is a
  /// quicker step that is often right. With one, a rank's only block takes its step even if none goes on from it, in
  /// case that readies the block.
  void relay(const Step& step, const Step& guess = {});

  [[nodiscard]] Past of(Index block) const;

 private:
  /// Takes the step for the stale blocks, and marks those whose tail it changes.
  void run_round(const Step& step, std::vector<bool>& stale, Index next_rank, bool even_if_last);

  /// False if the block has that tail already.
  bool hand_to(Index block, const Table& tail);

  const Shard& shard_;
  Past base_;
  Spool spool_;
  std::vector<Index> handed_;  ///< by block: its first bundle's tail in the spool, or -1
};

}  // namespace tamarack::internal
