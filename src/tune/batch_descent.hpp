#pragma once

#include "core/milestones.hpp"
#include "tune/exact.hpp"

namespace tamarack::internal {

/// Writes each member's best `ap`. `groups` are the members'.
void tune_systems(Workers& workers, const Systems& systems, const Tuning& tuning, const std::vector<Index>& groups,
                  Milestones& milestones);

}  // namespace tamarack::internal
