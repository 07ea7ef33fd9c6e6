#pragma once

#include <span>

#include "series/horizon.hpp"
#include "series/tails.hpp"
#include "time/time.hpp"

namespace tamarack::internal {

/// A block's rows in time order, together with those of the tails that they go on from. Rows with no time have no place
/// in it. The tails' rows are numbered after the table's.
class Timeline {
 public:
  struct Moment {
    double time;
    double wall;
    Index row;
  };
  using Moments = std::span<const Moment>;

  /// A row of the table that has the time and the values of an earlier one, which stands for both.
  struct Repeat {
    Index row;
    Index first;
  };

  /// Throws if two rows of a series have one time and differ. A row takes the place of a stored one with its time.
  /// Under `rules` 1, a group goes on from the stored tail only if all its rows come after its training.
  Timeline(Times times, const Block& block, const Shard& shard, const Past& past, int rules);

  [[nodiscard]] const Times& times() const { return times_; }
  [[nodiscard]] Index rows() const { return times_.instants.size(); }
  [[nodiscard]] Index first_group() const { return first_group_; }

  /// Groups and series both count from `first_group`, and a series has the number of its own first group.
  [[nodiscard]] Index groups() const { return std::ssize(members_.groups); }
  [[nodiscard]] Moments of_series(Index series) const { return by_series_.of(series); }
  [[nodiscard]] Moments of_group(Index group) const { return (owners_.empty() ? by_series_ : by_group_).of(group); }
  [[nodiscard]] Index group_of(Index series, Index row) const { return owners_.empty() ? series : owners_[row]; }

  /// Calls `visit(group)` for each group of a series.
  template <class Visitor>
  void for_members(Index series, const Visitor& visit) const {
    for (Index at = members_.groups[series].begin; at < members_.groups[series].end; ++at) visit(members_.row(at));
  }

  /// They have no moments.
  [[nodiscard]] const std::vector<Repeat>& repeats() const { return repeats_; }

  /// The rows that are taken from the tails.
  [[nodiscard]] const Table& tail() const { return tail_; }

  /// The row of `tail` that a row is, or takes the place of; or -1.
  [[nodiscard]] Index tail_row(Index row) const {
    if (row >= rows()) return row - rows();
    return replaced_.empty() ? -1 : replaced_[row];
  }

  /// Whether a row is one of `tail` that no row given comes before, so that its derived values stand.
  [[nodiscard]] bool is_settled(Index row) const { return row >= rows() && settled_[row - rows()]; }
  /// Whether any row of `tail` is not.
  [[nodiscard]] bool overlaps() const { return overlaps_; }

  /// Whether a row of `tail` is the model's own, and not handed on by the block before.
  [[nodiscard]] bool is_stored(Index tail_row) const { return tail_row >= handed_rows_; }
  /// Whether an earlier block took some stored rows of a group's series.
  [[nodiscard]] bool resumes_stored(Index group) const { return !resumes_stored_.empty() && resumes_stored_[group]; }

  /// NaN under rules 1.
  [[nodiscard]] double usual_step(Index group) const { return usual_steps_.empty() ? missing : usual_steps_[group]; }
  [[nodiscard]] int rules() const { return rules_; }

  /// For each row, the row of its series that is `by` earlier, or -1. `label` names the lag in errors.
  [[nodiscard]] std::vector<Index> earlier_rows(Duration by, const std::string& label) const;

 private:
  struct Runs {
    std::vector<Span> spans;
    std::vector<Moment> moments;

    [[nodiscard]] Moments of(Index run) const {
      return {moments.data() + spans[run].begin, static_cast<std::size_t>(spans[run].size())};
    }
  };

  /// False if some rows of a series have one time.
  bool order();
  void set_repeats_aside(const Table& table, const Shard& shard);
  void join_tails(const Past& past);
  /// Appends the rows of a tail that a series has in an open interval of time, in order, and numbers them.
  void recall(const Table& tail, Index series, double after, double before, std::vector<Moment>& moments,
              std::vector<Index>& taken);
  void note_stored_until(const Table& stored, Index series, double time);
  [[nodiscard]] bool is_trained_from(const Table& tail, Index group, double time) const;
  void merge(Moments stored, Moments own, bool follows_others, std::vector<Moment>& joined);
  void sort_into_groups();

  /// How far two readings of one time may differ, in other units or another precision.
  [[nodiscard]] double rounding_at(double time) const;

  Times times_;
  Index first_group_;
  int rules_;
  Grouping members_;
  Runs by_series_;
  Runs by_group_;              ///< if series join groups
  std::vector<Index> owners_;  ///< and then each row's group
  std::vector<double> usual_steps_;
  std::vector<Repeat> repeats_;
  Table tail_;
  std::vector<Index> replaced_;  ///< by row of the table, if any takes a stored one's place
  std::vector<bool> settled_;    ///< by row of `tail_`
  bool overlaps_ = false;
  Index handed_rows_ = 0;
  std::vector<bool> resumes_stored_;  ///< by group
};

}  // namespace tamarack::internal
