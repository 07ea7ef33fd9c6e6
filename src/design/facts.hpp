#pragma once

#include "cluster/communicator.hpp"
#include "design/rows.hpp"

namespace tamarack {

/// Finds each input's levels or period, from the usable rows of all blocks on all ranks.
class FactFinder {
 public:
  explicit FactFinder(const Formula& formula) : inputs_(formula.inputs), seen_(inputs_.size()) {}

  void see(const Rows& rows, const HostArray<std::uint8_t>& usable);
  [[nodiscard]] std::vector<InputFacts> finish(const Communicator& ranks) const;

 private:
  std::vector<Input> inputs_;
  std::vector<Labels> seen_;
};

}  // namespace tamarack
