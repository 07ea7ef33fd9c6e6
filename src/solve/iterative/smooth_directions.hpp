#pragma once

#include "passes/group_design.hpp"
#include "solve/iterative/grid.hpp"

namespace tamarack::internal {

/// How many columns `smooth_directions` gives.
Index count_smooth_directions(const Grid& grid, int degrees);

/// Orthonormal products of polynomials in the grid's indices: those that the penalty leaves free, and those that
/// leave it in one axis only, by up to `degrees` polynomials. They are where this term overlaps with others.
TermColumns smooth_directions(const Grid& grid, int degrees, int term, int first);

TermColumns all_directions(Index columns, int term, int first);

}  // namespace tamarack::internal
