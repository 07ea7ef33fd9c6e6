// Whole jobs from files to files: the commands of the program, which docs/program.md describes. Tables stream, and
// no rank holds the whole model. Every rank runs a job, and an error is thrown on all. It needs a build with HDF5.
#pragma once

#include <tamarack/forecast.hpp>

namespace tamarack {

struct FitJob {
  std::string data;
  std::string formula;
  std::string output;
  FitOptions options{};
  bool resume = false;
  double checkpoint_seconds = 2;
  bool shows_progress = false;  ///< on standard error
  TextOptions text{};
  std::vector<std::string> more_data{};  ///< files that make one table with `data`
};

struct SearchJob {
  FitJob fit;
  std::vector<std::string> lists;  ///< each NAME=VALUE,VALUE,...
  std::string validate_from{};     ///< empty if there is a file to `validate` on
  std::string validate{};
  bool prints_trials = false;  ///< on standard output
};

struct BacktestJob {
  FitJob fit;  ///< `options.from` is the first origin, and `output` gets the forecasts
  std::string every;
  std::string window{};  ///< empty for all rows before each origin
  bool one_step = false;
  std::string scores{};  ///< where the errors are written, if anywhere
  bool as_json = false;
  // As in BacktestOptions.
  std::string gap{};
  std::optional<double> interval{};
  std::vector<double> quantiles{};
};

/// A stored model, and the rows that it is put to.
struct ModelUse {
  std::string model;
  std::string data;
  std::string output;
  std::string from{};
  std::string until{};
  TextOptions text{};                    ///< with no date format, that of the fit
  std::optional<double> memory{};        ///< bytes per rank
  std::vector<std::string> missing{};    ///< as in FitOptions, beside those of the fit
  std::vector<std::string> more_data{};  ///< files that make one table with `data`
};

struct PredictJob : ModelUse {
  PredictOptions options{};
};

struct ScoreJob : ModelUse {
  bool as_json = false;
  PredictOptions options{};
};

/// `output` may be the `model`, which it then replaces in one step.
struct UpdateJob : ModelUse {};

struct CombineJob {
  std::string data;
  std::string output;
  CombineOptions options;
  TextOptions text{};
  std::vector<std::string> more_data{};  ///< files that make one table with `data`
};

/// `data` may be empty.
struct ReportJob : ModelUse {
  std::optional<std::string> only{};
};

struct ConvertJob {
  std::string data;
  std::string output;
  std::string time{};  ///< a column that must hold times
  TextOptions text{};
  std::optional<double> memory{};
  std::vector<std::string> missing{};    ///< as in FitOptions
  std::vector<std::string> more_data{};  ///< files that make one table with `data`
};

struct SummaryJob {
  std::string model;
  std::string output;
  bool as_json = false;
};

struct DesignJob {
  std::string model;
  std::string data;
  std::string output;
  std::optional<std::string> only{};
  TextOptions text{};
  std::vector<std::string> more_data{};  ///< files that make one table with `data`
};

/// From a grid, an `output` that ends in .nc gets maps.
struct CoefficientsJob {
  std::string model;
  std::string output;
};

struct CurvesJob {
  std::string model;
  std::string output;
  std::int64_t points = 100;
};

using Job = std::variant<FitJob, SearchJob, BacktestJob, PredictJob, ScoreJob, ReportJob, ConvertJob, SummaryJob,
                         DesignJob, CoefficientsJob, CurvesJob, UpdateJob, CombineJob>;

Outcome run(const Job& job, const Ranks& ranks = {});

// For a program that is built around these jobs.

/// Keeps HDF5 from shutting down at exit, where it crashes on a file that failed to close, as on a full disk. Call it
/// before MPI starts, and only if all use of HDF5 goes through Tamarack.
void take_over_hdf5();

/// Asks the job that is running to keep its work and then throw. False if none can. A signal handler may call it.
bool request_stop() noexcept;

/// Removes the temporary file of an output that is being written, if any. A signal handler may call it.
void discard_output() noexcept;

}  // namespace tamarack
