// Makes forecasts add up. At each time they move by least squares, weighted by their variances, until every total is
// the sum of its parts.
#pragma once

#include "cluster/communicator.hpp"
#include "data/grouping.hpp"

namespace tamarack::internal {

/// Which groups are the sums of which. One whose key is the label is the sum over that key.
class Hierarchy {
 public:
  /// Throws a UsageError if no group is a total of others.
  Hierarchy(const GroupKeys& keys, const std::string& time, const std::string& label);

  /// Of a group that has no parts itself.
  [[nodiscard]] std::span<const Index> totals_of(Index group) const {
    return {totals_.data() + starts_[group], totals_.data() + starts_[group + 1]};
  }
  /// How many such groups are in it.
  [[nodiscard]] Index parts_of(Index group) const { return parts_[group]; }

 private:
  std::vector<Index> starts_;
  std::vector<Index> totals_;
  std::vector<Index> parts_;
};

struct TimedForecast {
  double time;
  Index group;
  double value;
  double variance;
};

/// Gives each of this rank's forecasts its new value. Returns how many totals, on this rank, lacked a part and so
/// stayed as they were. Every rank takes part, and an error is thrown on all.
Index reconcile(const Hierarchy& hierarchy, const GroupKeys& keys, const Communicator& ranks,
                std::vector<TimedForecast>& forecasts);

}  // namespace tamarack::internal
