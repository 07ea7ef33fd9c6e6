#pragma once

#include "cluster/communicator.hpp"
#include "design/rows.hpp"
#include "table/time.hpp"

namespace tamarack::internal {

/// Finds each input's levels or period, from the usable rows of all blocks on all ranks.
class FactFinder {
 public:
  /// `memory` bounds each input's distinct values.
  FactFinder(const Formula& formula, double memory) : inputs_(formula.inputs), seen_(inputs_.size()), memory_(memory) {}

  void see(const Rows& rows, const Array<std::uint8_t>& usable);
  [[nodiscard]] std::vector<InputFacts> finish(const Communicator& ranks, const Clocks& clocks = {}) const;

 private:
  [[nodiscard]] Labels unite_within_memory(Index input, Labels a, Labels b) const;

  std::vector<Input> inputs_;
  std::vector<Labels> seen_;
  double memory_;
};

}  // namespace tamarack::internal
