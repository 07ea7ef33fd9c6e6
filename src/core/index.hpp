#pragma once

#include <cstdint>
#include <limits>

namespace tamarack {

/// Counts rows, groups and bytes, which all pass 2^31.
using Index = std::int64_t;

inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The half-open interval [begin, end).
struct Span {
  Index begin = 0;
  Index end = 0;
  [[nodiscard]] constexpr Index size() const { return end - begin; }
};

constexpr Index divide_up(Index count, Index step) { return (count + step - 1) / step; }

template <class Integer>
constexpr Integer round_up(Integer count, int step) {
  return (count + step - 1) / step * step;
}

}  // namespace tamarack
