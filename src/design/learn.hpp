#pragma once

#include "design/blocks.hpp"
#include "design/survey.hpp"
#include "effects/basis.hpp"

namespace tamarack::internal {

/// Fills each group's row of `state` with what its effects learn from its usable rows. The whole team takes part.
/// Throws if the inputs that an effect must see at once need more than `memory`.
void learn_state(const Basis& basis, Blocks& blocks, const Survey& survey, double memory,
                 const HostMatrix<double>& state);

}  // namespace tamarack::internal
