#pragma once

#include <utility>
#include <vector>

#include "tune/descent.hpp"

namespace tamarack::internal {

/// The memory of one Descent on the host.
class HostDescent {
 public:
  explicit HostDescent(std::vector<Bracket> brackets)
      : brackets_(std::move(brackets)), numbers_(Descent::length(size())) {}

  [[nodiscard]] int size() const { return static_cast<int>(brackets_.size()); }
  [[nodiscard]] bool is_finished() const { return state_.finished; }
  [[nodiscard]] Descent view() { return {size(), brackets_.data(), numbers_.data(), state_}; }

 private:
  std::vector<Bracket> brackets_;
  std::vector<double> numbers_;
  DescentState state_;
};

}  // namespace tamarack::internal
