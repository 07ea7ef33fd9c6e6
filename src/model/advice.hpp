#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tamarack::internal {

/// Signs that its family does not suit a group. Model files store each as a bit, so new ones go at the end.
enum class Advice : std::uint8_t { shares, counts, positive_amounts, amounts, wild_row, overdispersed };

constexpr std::int64_t bit_of(Advice advice) { return std::int64_t{1} << static_cast<unsigned>(advice); }

/// By Advice.
inline constexpr std::array<std::string_view, 6> advice_texts{
    "a fit goes below 0, where the target is a share; --family binomial suits that",
    "a fit goes below 0, where the target is a count; --family poisson or negbin suits that",
    "a fit goes below 0, where the target is always above it; --family gamma suits that",
    "a fit goes below 0, where the target is never negative; --family 'tweedie(1.5)' suits that",
    "one row holds most of the squared error; --family huber or 'student(4)' resists a wild reading",
    "the counts vary more than poisson allows, so its curves are too rough and its intervals too narrow; --family "
    "negbin suits that",
};

}  // namespace tamarack::internal
