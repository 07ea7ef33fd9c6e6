// Judging models on tables in memory: the program's `score`, `backtest` and `search`, with no files.
#pragma once

#include <limits>

#include <tamarack/tamarack.hpp>

namespace tamarack {

struct Outcome {
  std::vector<std::string> notes{};  ///< what was left out, for the first rank to tell the user
  bool some_groups_failed = false;
};

/// Over the rows that have a target. An error is the prediction less that. With no such row, the means are NaN.
struct Errors {
  std::string name;  ///< of the group
  std::int64_t rows = 0;
  double rmse = 0;
  double mae = 0;
  double mape = 0;  ///< in percent, over the targets that are not 0
  double bias = 0;
  std::int64_t unpredicted = 0;
  double deviance = 0;  ///< the family's, per row
  // These are NaN unless an interval or quantiles were asked for.
  double coverage = std::numeric_limits<double>::quiet_NaN();  ///< the share of the targets within the interval
  double width = std::numeric_limits<double>::quiet_NaN();
  double pinball =
      std::numeric_limits<double>::quiet_NaN();  ///< the mean over the quantiles, or else the interval's ends
};

/// Those of the rows that are this long after their origin: in seconds if there are dates.
struct LeadErrors : Errors {
  double lead = 0;
};

struct ScoreResult : Outcome {
  Errors all;
  std::vector<Errors> groups;
};

/// Of the rows from the time `from` on and before `until`. Either may be empty. The options' `terms` count for nothing.
ScoreResult score(const ExecutionSpace& space, const Model& model, const Table& table, const std::string& from = "",
                  const std::string& until = "", const PredictOptions& options = {});

struct BacktestOptions {
  std::string every;                 ///< the time from one origin to the next, such as "7d"
  std::string window{};              ///< how much time is fitted before each; empty for all
  bool one_step = false;             ///< lags of the target read its actual values, not the forecasts
  std::string gap{};                 ///< how long before each origin the targets end
  std::optional<double> interval{};  ///< as in PredictOptions
  std::vector<double> quantiles{};
};

struct BacktestResult : ScoreResult {
  Column prediction;  ///< for each row of the table, and NaN before the first origin
  Column lower{};
  Column upper{};
  std::vector<Column> quantiles{};
  std::vector<LeadErrors> leads{};
};

/// Refits at `options.from` and at each later origin, and forecasts the rows up to the next. With several ranks, each
/// passes its own rows, and gets their forecasts and the errors of all.
BacktestResult backtest(const ExecutionSpace& space, const Table& table, const Formula& formula,
                        const FitOptions& options, const BacktestOptions& origins, const Ranks& ranks = {});

struct SearchOptions {
  std::vector<std::string> lists;   ///< each NAME=VALUE,VALUE,...
  std::string validate_from{};      ///< the first time to judge by, or else
  const Table* validate = nullptr;  ///< other rows to judge by
};

struct SearchResult : Outcome {
  Model model;
  std::string formula;  ///< with the best values
  std::string log;      ///< a line for each trial
};

/// `formula` has names in place of some parameters' values, as in "y ~ s(x, k=K)". Ranks take part as in `fit`.
SearchResult search(const ExecutionSpace& space, const Table& table, const std::string& formula,
                    const FitOptions& options, const SearchOptions& choices, const Ranks& ranks = {});

}  // namespace tamarack
