#pragma once

#include <vector>

#include "cluster/communicator.hpp"

namespace tamarack {

/// This rank's groups: a contiguous run with about its share of the rows. `groups` holds each group's rows.
inline Span share_of(const std::vector<Span>& groups, int rank, int ranks) {
  constexpr Index rows_like_a_solve = 100;
  double total = 0;
  for (const Span& rows : groups) total += static_cast<double>(rows.size() + rows_like_a_solve);
  Span share;
  double before = 0;
  for (const Span& rows : groups) {
    const auto cost = static_cast<double>(rows.size() + rows_like_a_solve);
    const int owner = static_cast<int>((before + cost / 2) / total * ranks);
    share.begin += owner < rank ? 1 : 0;
    share.end += owner <= rank ? 1 : 0;
    before += cost;
  }
  return share;
}

}  // namespace tamarack
