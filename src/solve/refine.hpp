#pragma once

#include <vector>

#include "design/design.hpp"
#include "solve/systems.hpp"

namespace tamarack {

/// Corrects the members that are at Stage::check against their rows, until each settles or is `unsettled`.
void refine_systems(Workers& workers, const Design& design, const Systems& systems, const std::vector<Index>& groups,
                    const std::vector<Span>& positions);

}  // namespace tamarack
