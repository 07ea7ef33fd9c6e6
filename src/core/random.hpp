#pragma once

#include <cstdint>

#include "core/index.hpp"

namespace tamarack::internal {

/// Counter-based draws (Philox): each depends only on the seed, the stream and its index, on every machine.
class RandomStream {
 public:
  RandomStream(std::uint64_t seed, std::uint64_t stream) : seed_(seed), stream_(stream) {}

  [[nodiscard]] std::uint64_t bits(std::uint64_t index) const;

  /// In the open interval (0, 1).
  [[nodiscard]] double uniform(Index index) const;
  [[nodiscard]] double normal(Index index) const;

 private:
  std::uint64_t seed_;
  std::uint64_t stream_;
};

}  // namespace tamarack::internal
