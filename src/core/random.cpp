#include "core/random.hpp"

#include <cmath>
#include <numbers>

#include <Random123/philox.h>

namespace tamarack::internal {
namespace {

r123::Philox2x64::ctr_type draw(std::uint64_t seed, std::uint64_t stream, std::uint64_t index) {
  return r123::Philox2x64()({{index, stream}}, {{seed}});
}

double to_unit(std::uint64_t bits) { return (static_cast<double>(bits >> 12U) + 0.5) * 0x1p-52; }

}  // namespace

std::uint64_t RandomStream::bits(std::uint64_t index) const { return draw(seed_, stream_, index)[0]; }

double RandomStream::uniform(Index index) const { return to_unit(bits(index)); }

double RandomStream::normal(Index index) const {
  const auto pair = draw(seed_, stream_, index);
  return std::sqrt(-2 * std::log(to_unit(pair[0]))) * std::cos(2 * std::numbers::pi * to_unit(pair[1]));
}

}  // namespace tamarack::internal
