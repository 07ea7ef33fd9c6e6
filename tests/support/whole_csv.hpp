#pragma once

#include "io/csv/reader.hpp"

namespace tamarack::internal::test {

inline Table read_csv(const std::string& path, const std::vector<ColumnRequest>& requests,
                      const TextOptions& options = {}) {
  constexpr Index all = std::numeric_limits<int>::max();
  Table whole;
  internal::read_csv(path, requests, false, options, {all, all, [&](const Table& table) { whole = table; }}, {});
  return whole;
}

}  // namespace tamarack::internal::test
