#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "data/labels.hpp"
#include "formula/variable.hpp"

namespace tamarack::internal {

/// One way in which a formula reads a variable. Terms that read it alike share an Input.
struct Input {
  enum class Kind : std::uint8_t {
    number,
    cycle,          ///< a number whose period comes from the data
    level,          ///< a label among unordered levels
    ordered_level,  ///< a label among levels whose order and spacing matter
    recent_mean,    ///< the mean of the group's last `window` values, this one included
    previous        ///< the group's value before this one, or this one if it is the first
  };

  Variable variable;
  Kind kind = Kind::number;
  std::vector<std::string> stated_levels{};
  int most_levels = 0;        ///< 0 for no bound
  int window = 0;             ///< the values that `recent_mean` reads; it and `previous` start afresh after more steps
  bool takes_unseen = false;  ///< a new level has the index after the last

  [[nodiscard]] bool has_levels() const { return kind == Kind::level || kind == Kind::ordered_level; }
  [[nodiscard]] bool reads_history() const { return window > 0 || variable.reads_history(); }
  [[nodiscard]] std::string name() const { return variable.label(); }
  bool operator==(const Input&) const = default;
};

/// What the whole training table says about an Input.
struct LevelsAndPeriod {
  Labels levels;
  double period = missing;
  double least = missing;  ///< of the values that told a period
  double greatest = missing;
  bool is_crowded = false;  ///< in some group, a long tail or a few far values take up most of the range
  /// If this is not 0, a group has columns for only so many levels, its own. One more serves all that it lacks.
  int own_levels = 0;
  int listed_levels = 0;  ///< the room for them in its state, which is no less

  /// Whether the two give a row the same columns.
  bool operator==(const LevelsAndPeriod& other) const {
    return levels == other.levels && (period == other.period || (std::isnan(period) && std::isnan(other.period))) &&
           is_crowded == other.is_crowded && own_levels == other.own_levels;
  }
};

}  // namespace tamarack::internal
