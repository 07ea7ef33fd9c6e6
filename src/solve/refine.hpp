#pragma once

#include <vector>

#include "design/passes.hpp"
#include "solve/systems.hpp"

namespace tamarack {

/// Corrects the members that are at Stage::check against their rows, until each settles or is `unsettled`.
void refine_systems(Workers& workers, Passes& passes, const Systems& systems, const std::vector<Index>& groups);

}  // namespace tamarack
