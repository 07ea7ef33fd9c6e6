#pragma once

#include "design/survey.hpp"
#include "effects/basis.hpp"

namespace tamarack {

/// The usable ones of some positions, in an order that depends neither on the table's nor on the terms'.
/// Rows with the same inputs and weight are interchangeable.
std::vector<Index> canonical_order(const Basis& basis, const Rows& rows, const Grouping& grouping, const Survey& survey,
                                   Span positions);

}  // namespace tamarack
