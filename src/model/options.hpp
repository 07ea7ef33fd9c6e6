#pragma once

#include <string>
#include <vector>

#include <tamarack/options.hpp>

#include "data/table.hpp"
#include "terms/formula.hpp"
#include "time/time.hpp"

namespace tamarack::internal {

/// Throws a UsageError for options that are wrong whatever the data.
void check_options(const Formula& formula, const FitOptions& options);

/// Throws a UsageError for a bound that is no time, or that has no time column.
void check_span(const std::string& time, const std::string& from, const std::string& until);

/// What a formula's inputs read, the time included. `to_predict`, a column that is only lagged may be absent.
std::vector<ColumnRequest> input_columns(const Formula& formula, const std::string& time, bool to_predict = false);

TimeRules time_rules(const Formula& formula, const FitOptions& options);

/// The columns whose calendar a model reads on whatever wall clock their times are written in.
std::vector<std::string> columns_on_own_clock(const Formula& formula, const FitOptions& options);

/// What a row's derived inputs and its place in time take in memory.
double derived_row_bytes(const Formula& formula);

/// The columns that fitting reads beside the keys.
std::vector<ColumnRequest> columns_to_fit(const Formula& formula, const FitOptions& options);

/// Where a margin's `ap` comes from. A line's is faint, but tuned in a group with few rows.
enum class PenaltySource : std::uint8_t { stated, tuned, line };

PenaltySource penalty_source(const StatedPenalty& penalty, const FitOptions& options);

/// Whether a fit may have to go through its residuals in time order.
bool measures_correlation(const Formula& formula, const FitOptions& options);

}  // namespace tamarack::internal
