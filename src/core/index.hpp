#pragma once

#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

/// For a class that can be neither copied nor moved.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TAMARACK_PINNED(Class)             \
  Class(const Class&) = delete;            \
  Class(Class&&) = delete;                 \
  Class& operator=(const Class&) = delete; \
  Class& operator=(Class&&) = delete
// NOLINTEND(bugprone-macro-parentheses)

namespace tamarack::internal {

/// Counts rows, groups and bytes, which all pass 2^31.
using Index = std::int64_t;

inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The half-open interval [begin, end).
struct Span {
  Index begin = 0;
  Index end = 0;
  [[nodiscard]] constexpr Index size() const { return end - begin; }
  [[nodiscard]] constexpr bool holds(Index index) const { return index >= begin && index < end; }

  /// One of `count` nearly equal parts.
  [[nodiscard]] constexpr Span part(Index which, Index count) const {
    const auto edge = [&](Index k) { return begin + size() / count * k + size() % count * k / count; };
    return {edge(which), edge(which + 1)};
  }
};

/// The numbers in a span.
inline std::vector<Index> list_of(Span span) {
  std::vector<Index> list(span.size());
  std::iota(list.begin(), list.end(), span.begin);
  return list;
}

constexpr Index divide_up(Index count, Index step) { return (count + step - 1) / step; }

template <class Integer>
constexpr Integer round_up(Integer count, int step) {
  return (count + step - 1) / step * step;
}

}  // namespace tamarack::internal
