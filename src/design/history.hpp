// Inputs that read earlier rows of their group, in time order.
#pragma once

#include <optional>

#include "effects/formula.hpp"
#include "table/grouping.hpp"

namespace tamarack {

/// Each group's rows in time order. Rows with no time have no place in it.
class Timeline {
 public:
  using Tail = std::vector<std::pair<std::string, std::vector<double>>>;

  /// Throws if two rows of a group have one time.
  Timeline(const Table& table, const std::string& time, const Grouping& grouping, const GroupKeys& keys);

  /// A history input's value in every row. Where all of a group's rows come after its training, the history goes on
  /// from `tail`, which is empty in training.
  [[nodiscard]] Column derive(const Input& input, const Column& values, const Table& tail) const;

  /// The end of training, for some groups: enough rows to continue each history input after the last usable row, and
  /// any later ones. Its columns are `group`, `time`, `trained` (0 after the last usable row) and `input:NAME`.
  [[nodiscard]] Tail tail(const Table& table, const Formula& formula, Span groups,
                          const HostArray<std::uint8_t>& usable) const;

 private:
  struct Moment {
    double time;
    Index row;
  };
  std::vector<Span> groups_;
  std::vector<Moment> moments_;
};

/// A column for each of the formula's inputs: labels, numbers, or history from `timeline`.
std::vector<Column> read_inputs(const Table& table, const Formula& formula, const std::optional<Timeline>& timeline,
                                const Table& tail);

/// None unless the formula reads history.
std::optional<Timeline> timeline_for(const Formula& formula, const Table& table, const std::string& time,
                                     const Grouping& grouping, const GroupKeys& keys);

}  // namespace tamarack
