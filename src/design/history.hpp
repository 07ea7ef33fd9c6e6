// Inputs that read earlier rows of their group, in time order.
#pragma once

#include <optional>

#include "effects/formula.hpp"
#include "table/grouping.hpp"

namespace tamarack::internal {

/// Each group's rows in time order. Rows with no time have no place in it.
class Timeline {
 public:
  /// The grouping's groups are those of `keys` from `first_group` on. Throws if two rows of one have one time.
  Timeline(const Table& table, const std::string& time, const Grouping& grouping, const GroupKeys& keys,
           Index first_group);

  /// A history input's value in every row. Where all of a group's rows come after its training, the history goes on
  /// from `tail`, which is empty in training.
  [[nodiscard]] Column derive(const Input& input, const Column& values, const Table& tail) const;

  /// The end of training: enough rows to continue each history input after the last usable row, and
  /// any later ones. Its columns are `group`, `time`, `trained` (0 after the last usable row) and `input:NAME`.
  [[nodiscard]] Table tail(const Table& table, const Formula& formula, const HostArray<std::uint8_t>& usable) const;

  static std::vector<std::string> tail_columns(const Formula& formula);

 private:
  struct Moment {
    double time;
    Index row;
  };
  Index first_group_;
  std::vector<Span> groups_;
  std::vector<Moment> moments_;
};

/// A column for each of the formula's inputs: labels, numbers, or history from `timeline`.
std::vector<Column> read_inputs(const Table& table, const Formula& formula, const std::optional<Timeline>& timeline,
                                const Table& tail);

}  // namespace tamarack::internal
