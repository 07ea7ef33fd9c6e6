#pragma once

#include "shard/shard.hpp"

namespace tamarack::internal {

/// A block's groups with their rows in time order, and without those that have no time.
struct TimeOrder {
  /// With the times themselves, and their copies while they are sorted.
  static constexpr double row_bytes = 32;

  TimeOrder(const ExecutionSpace& space, const Block& given, const TimeEncoding& time_encoding);

  Block block;                  ///< with no table
  Array<Index> order;           ///< its grouping's, on the device; empty if the rows came in order
  Array<std::uint8_t> repeats;  ///< by position, 1 where the time is that of the row before; empty if none is
};

}  // namespace tamarack::internal
