#pragma once

#include "checkpoint/resumable_job.hpp"
#include "evaluate/forecast_store.hpp"
#include "evaluate/lead_scores.hpp"
#include "shard/row_results.hpp"

namespace tamarack::internal {

/// Refits at each of a series of origins, and forecasts the rows up to the next. Every rank takes part in each call.
class Backtest {
 public:
  /// Reads the dataset and finds the origins.
  Backtest(const ExecutionSpace& space, const Dataset& dataset, Formula formula, FitOptions options,
           BacktestOptions steps, const Communicator& ranks);

  void run(Checkpoint checkpoint = {}, bool shows_progress = false);

  [[nodiscard]] const Shard& shard() const { return shard_; }
  [[nodiscard]] const Origins& origins() const { return origins_; }
  [[nodiscard]] const Scores& scores() const { return scores_; }
  [[nodiscard]] const LeadScores& leads() const { return leads_; }
  /// `actual`, `prediction`, and any bounds.
  [[nodiscard]] std::vector<std::string> names() const;
  /// The rows that are forecast.
  [[nodiscard]] RowSelector span() const { return rows_between(shard_.time_encoding(), options_.from, options_.until); }

  /// Once it has run.
  [[nodiscard]] Checkpoint& checkpoint() { return job_->checkpoint(); }

  /// Those columns, once.
  [[nodiscard]] RowResults take_results();

  /// Removes the checkpoint, so the results must be safe by now.
  [[nodiscard]] Outcome close() const;

 private:
  /// Over the origins that are done, on all ranks.
  struct Counts {
    Index origins = 0;
    Index unfitted_origins = 0;
    Index failed_fits = 0;
  };

  void run_next_origin();
  Bytes progress();
  /// False if there is nothing to fit.
  bool prepare(Index origin);
  Unpredicted predict(Index origin);
  Unpredicted pass_over(Index origin);
  void keep(Index number, const Block& block, const HostMatrix<double>& results);
  void score(const Block& block, const HostMatrix<double>& results);

  ExecutionSpace space_;
  Formula formula_;
  FitOptions options_;
  BacktestOptions steps_;
  ResultColumns columns_;
  Shard shard_;
  Origins origins_;
  Scores scores_;
  LeadScores leads_;
  ForecastStore store_;
  std::unique_ptr<ResumableJob> job_;
  std::unique_ptr<Trainer> trainer_;
  Counts counts_;
  Unpredicted unpredicted_;  ///< over the same
  Index restored_ = 0;
};

}  // namespace tamarack::internal
