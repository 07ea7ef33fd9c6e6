#pragma once

#include "solve/systems.hpp"

namespace tamarack::internal {

/// Solves each member's system from its rotated Gram matrix alone, and finds its edf and residual sum of squares.
/// A member whose answer the Gram matrix cannot vouch for is left at Stage::check.
void solve_from_grams(Workers& workers, const Systems& systems);

}  // namespace tamarack::internal
