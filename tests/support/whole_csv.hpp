#pragma once

#include "io/csv_reader.hpp"

namespace tamarack::internal::test {

inline Table read_csv(const std::string& path, const std::vector<ColumnRequest>& requests) {
  Table whole;
  const auto plan = [](Index /*chunk*/) { return CsvChunks::Plan{std::numeric_limits<int>::max(), true}; };
  internal::read_csv(path, requests, {plan, [&](const Table& table) { whole = table; }});
  return whole;
}

}  // namespace tamarack::internal::test
