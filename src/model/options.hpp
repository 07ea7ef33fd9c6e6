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

/// Throws a UsageError for a bound that is no time, or that has no time column.
void check_span(const std::string& time, const std::string& from, const std::string& until);

/// What a formula's inputs read, the time included. `to_predict`, a column that is only lagged may be absent.
std::vector<ColumnRequest> input_columns(const Formula& formula, const std::string& time, bool to_predict = false);

/// What a row's derived inputs and its place in time take in memory.
double derived_row_bytes(const Formula& formula);

/// `requests`, and then the group keys.
std::vector<ColumnRequest> with_keys(std::vector<ColumnRequest> requests, const FitOptions& options);

/// The columns that fitting reads beside the keys.
std::vector<ColumnRequest> columns_to_fit(const Formula& formula, const FitOptions& options);

}  // namespace tamarack::internal
