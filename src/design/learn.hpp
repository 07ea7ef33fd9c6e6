#pragma once

#include "design/rows.hpp"
#include "design/survey.hpp"
#include "effects/basis.hpp"

namespace tamarack {

/// Fills each group's row of `state` with what its effects take from its usable rows: centres, quantiles and counts.
void learn_state(const Basis& basis, const Rows& rows, const Grouping& grouping, const std::vector<Span>& positions,
                 const Survey& survey, const HostMatrix<double>& state);

}  // namespace tamarack
