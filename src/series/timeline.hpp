#pragma once

#include <span>

#include "formula/duration.hpp"
#include "time/time.hpp"

namespace tamarack::internal {

/// Each group's rows in time order, after those of a tail that they go on from. Rows with no time have no place in it.
/// The tail's rows are numbered after the table's.
class Timeline {
 public:
  struct Moment {
    double time;
    double wall;
    Index row;
  };

  /// The grouping's groups are those of `keys` from `first_group` on. Throws if two rows of one have one time.
  /// A group goes on from the tail only if all its rows come after its training.
  Timeline(Times times, const Grouping& grouping, const GroupKeys& keys, Index first_group, const Table& tail);

  [[nodiscard]] const Times& times() const { return times_; }
  [[nodiscard]] Index rows() const { return times_.instants.size(); }
  [[nodiscard]] Index first_group() const { return first_group_; }
  [[nodiscard]] Index groups() const { return std::ssize(groups_); }
  [[nodiscard]] std::span<const Moment> of(Index group) const {
    return {moments_.data() + groups_[group].begin, static_cast<std::size_t>(groups_[group].size())};
  }

  /// The rows that are taken from the tail.
  [[nodiscard]] const Table& tail() const { return tail_; }

  /// For each of the table's rows, the row that is `by` earlier, or -1. `label` names the lag in errors.
  [[nodiscard]] std::vector<Index> earlier_rows(Duration by, const std::string& label) const;

 private:
  void order(const GroupKeys& keys);
  void put_after(const Table& tail);

  Times times_;
  Index first_group_;
  std::vector<Span> groups_;
  std::vector<Moment> moments_;
  Table tail_;
};

/// What `by` amounts to on these times: their own units or seconds, with a month as a twelfth of a year. Throws if it
/// does not suit them.
double length_on(const Times& times, Duration by, const std::string& user);

}  // namespace tamarack::internal
