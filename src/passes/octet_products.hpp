#pragma once

#include "passes/packs.hpp"

namespace tamarack::internal {

/// On a CPU, the products of some dense columns of a tile with runs of non-zeros.
struct OctetProducts {
  const Octet* octets;  ///< those columns, by eight, then row
  int count;            ///< of octets in a row
  int rows;
  Index stride;       ///< of the tile
  Index sums_stride;  ///< between the lines of the sums: one for each column of the run's term

  /// For a run of `width` slots, whose `starts` are all below `start_count`.
  void add(const double* values, int width, const int* starts, int start_count, double* sums) const;
};

}  // namespace tamarack::internal
