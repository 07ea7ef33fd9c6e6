#pragma once

#include <utility>
#include <vector>

#include "core/bytes.hpp"
#include "tune/descent.hpp"

namespace tamarack::internal {

/// The memory of one Descent on the host.
struct HostDescent {
  explicit HostDescent(std::vector<Bracket> bounds) : brackets(std::move(bounds)), numbers(Descent::length(size())) {}

  /// From what `packed` gave.
  explicit HostDescent(Unpacker& earlier)
      : brackets(earlier.get<std::vector<Bracket>>()),
        numbers(earlier.get<std::vector<double>>()),
        state(earlier.get<DescentState>()) {}
  [[nodiscard]] Bytes packed() const { return pack(brackets, numbers, state); }

  [[nodiscard]] int size() const { return static_cast<int>(brackets.size()); }
  [[nodiscard]] bool is_finished() const { return state.finished; }
  [[nodiscard]] Descent view() { return {size(), brackets.data(), numbers.data(), state}; }

  std::vector<Bracket> brackets;
  std::vector<double> numbers;
  DescentState state;
};

}  // namespace tamarack::internal
