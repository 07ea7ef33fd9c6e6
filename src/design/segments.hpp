#pragma once

#include <vector>

#include "core/worker.hpp"
#include "shard/shard.hpp"

namespace tamarack::internal {

/// Part of one group's rows: what a worker takes at a time.
struct Segment {
  Index group;
  Index member;  ///< the group's place in the list that was split
  Index output;  ///< where its partial result goes: `member` for a group's first segment, else past all members
  Span positions;
  bool adds;  ///< to the result of an earlier block, rather than replace it
};

/// Groups cut so that every worker has work: not at all when they are many, and by rows when they are few.
/// Partial results join in a fixed order, so a run repeats exactly.
class Segments {
 public:
  /// The rows that the listed groups have in a block. There are at most `spare` more segments than groups.
  Segments(const ExecutionSpace& space, const std::vector<Index>& members, const Block& block, Index spare,
           bool after_other_blocks = false);

  /// The same for any rows of a group each. Their `member` and `output` are their places in the list.
  Segments(const ExecutionSpace& space, std::vector<Segment> uncut, Index spare);

  /// The same, without the members whose flag is set.
  [[nodiscard]] Segments without(const ExecutionSpace& space, const std::vector<bool>& left_out) const;

  /// One segment for each member, before any is cut.
  [[nodiscard]] const std::vector<Segment>& uncut() const { return uncut_; }

  [[nodiscard]] Index spare() const { return spare_; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index first_position() const { return all_.empty() ? 0 : all_[0].positions.begin; }
  [[nodiscard]] Index size() const { return std::ssize(all_); }
  [[nodiscard]] const std::vector<Segment>& all() const { return all_; }
  [[nodiscard]] const Array<Segment>& on_device() const { return on_device_; }

  /// The segments that are not a group's first.
  [[nodiscard]] const std::vector<Segment>& extras() const { return extras_; }

  /// Adds each extra segment's row of `results` to its group's.
  void add_extras(Workers& workers, const Matrix<double>& results) const;

 private:
  std::vector<Segment> uncut_;
  Index spare_;
  Index rows_ = 0;
  std::vector<Segment> all_;
  std::vector<Segment> extras_;
  Array<Segment> on_device_;
};

/// Enough spare segments to even out the load, where partial results are small.
inline Index ample_spare(const Workers& workers) { return workers.count() == 1 ? 0 : Index{4} * workers.count(); }

}  // namespace tamarack::internal
