#pragma once

#include <array>
#include <string>
#include <vector>

#include <tamarack/options.hpp>

#include "effects/formula.hpp"
#include "table/table.hpp"

namespace tamarack::internal {

/// In the order of the enumerators.
inline constexpr std::array solver_choices{"auto", "direct", "cg"};
inline constexpr std::array preconditioner_choices{"auto", "jacobi", "none"};

/// Throws a UsageError for options that are wrong whatever the data.
void check_options(const Formula& formula, const FitOptions& options);

std::vector<ColumnRequest> input_columns(const Formula& formula);

/// `requests`, and then the group keys.
std::vector<ColumnRequest> with_keys(std::vector<ColumnRequest> requests, const FitOptions& options);

/// The columns that fitting reads beside the keys.
std::vector<ColumnRequest> columns_to_fit(const Formula& formula, const FitOptions& options);

}  // namespace tamarack::internal
