#pragma once

#include <optional>

#include "core/descriptor.hpp"
#include "data/table.hpp"

namespace tamarack::internal {

/// Keeps tables: in memory up to a budget, and past it in a scratch file that has no name and so cannot be left behind.
class Spool {
 public:
  explicit Spool(double memory) : room_(memory) {}

  /// Returns the table's number, counting from 0.
  Index add(const Table& table);
  [[nodiscard]] Table read(Index number) const;

  /// Reads it for the last time.
  Table take(Index number);

 private:
  struct Entry {
    Table table;
    Span stored;  ///< its bytes in the file, if it is there
  };

  double room_;
  std::vector<Entry> entries_;
  std::optional<Descriptor> file_;
  Index file_size_ = 0;
};

}  // namespace tamarack::internal
