#pragma once

#include <string>
#include <vector>

#include "table/labels.hpp"

namespace tamarack::internal {

/// One way in which a formula reads a column. Terms that read it alike share an Input.
struct Input {
  enum class Kind : std::uint8_t {
    number,
    cycle,          ///< a number whose period comes from the data
    level,          ///< a label among unordered levels
    ordered_level,  ///< a label among levels whose order and spacing matter
    recent_mean,    ///< the mean of the group's last `window` values, this one included
    previous        ///< the group's value before this one, or this one if it is the first
  };

  std::string column;
  Kind kind = Kind::number;
  std::vector<std::string> stated_levels{};
  int most_levels = 0;  ///< 0 for no bound
  int window = 0;       ///< how many values a history input reads

  [[nodiscard]] bool has_levels() const { return kind == Kind::level || kind == Kind::ordered_level; }
  [[nodiscard]] bool reads_history() const { return window > 0; }
  bool operator==(const Input&) const = default;
};

/// What the whole training table says about an Input.
struct InputFacts {
  Labels levels;
  double period = missing;
};

}  // namespace tamarack::internal
