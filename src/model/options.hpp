#pragma once

#include <optional>
#include <string>
#include <vector>

#include "effects/formula.hpp"
#include "solve/settings.hpp"
#include "table/table.hpp"

namespace tamarack {

struct FitOptions {
  std::vector<std::string> group;  ///< key columns
  std::string time;                ///< empty if none, as `weights` is
  std::string weights;
  std::optional<double> ap;  ///< for terms that state none; without it, GCV tunes them
  double jitter = 0;
  double gamma = 1.4;  ///< the weight of edf in the GCV score
  bool pool = false;   ///< all groups get the same tuned penalties
  bool covariance = false;
  SolverSettings solving{};
};

/// Throws a UsageError for options that are wrong whatever the data.
void check_options(const Formula& formula, const FitOptions& options);

std::vector<ColumnRequest> input_columns(const Formula& formula);

/// `requests`, and then the group keys.
std::vector<ColumnRequest> with_keys(std::vector<ColumnRequest> requests, const FitOptions& options);

/// The columns that fitting reads beside the keys.
std::vector<ColumnRequest> columns_to_fit(const Formula& formula, const FitOptions& options);

}  // namespace tamarack
