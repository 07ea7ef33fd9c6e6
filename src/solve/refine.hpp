#pragma once

#include <vector>

#include "design/passes.hpp"
#include "solve/systems.hpp"

namespace tamarack::internal {

/// Corrects the members that are at Stage::check against their rows, until each settles or is `unsettled`.
void refine_systems(Workers& workers, Passes& passes, const Systems& systems, const std::vector<Index>& groups);

/// Ends those members where there are no rows: `ok` if their fitted values are sure, and otherwise `unsettled`.
void settle_without_rows(Workers& workers, const Systems& systems);

}  // namespace tamarack::internal
