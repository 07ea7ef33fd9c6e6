#pragma once

#include "cluster/communicator.hpp"
#include "design/rows.hpp"
#include "time/time.hpp"

namespace tamarack::internal {

/// Finds each input's levels or period, from the usable rows of all blocks on all ranks.
class LevelsAndPeriodFinder {
 public:
  /// `memory` bounds each input's distinct values.
  LevelsAndPeriodFinder(const Formula& formula, double memory)
      : inputs_(formula.inputs), seen_(inputs_.size()), memory_(memory), spellings_(spellings_under(formula.rules)) {}

  void see(const Rows& rows, const Array<std::uint8_t>& usable);
  [[nodiscard]] std::vector<LevelsAndPeriod> finish(const Communicator& ranks,
                                                    const TimeEncoding& time_encoding = {}) const;

 private:
  [[nodiscard]] Labels unite_within_memory(Index input, Labels a, Labels b) const;

  std::vector<Input> inputs_;
  std::vector<Labels> seen_;
  double memory_;
  Spellings spellings_;
};

}  // namespace tamarack::internal
