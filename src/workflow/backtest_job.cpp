#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "model/fit.hpp"
#include "model/forecast.hpp"
#include "workflow/forecast_store.hpp"
#include "workflow/jobs.hpp"
#include "workflow/long_job.hpp"
#include "workflow/origins.hpp"
#include "workflow/progress_line.hpp"
#include "workflow/result_file.hpp"
#include "workflow/scores.hpp"
#include "workflow/tally.hpp"

namespace tamarack::internal {
namespace {

/// Over the origins that are done, on all ranks.
struct BacktestCounts {
  Index origins = 0;
  Index unfitted_origins = 0;
  Index failed_fits = 0;
  Unpredicted unpredicted;
};

class Backtest {
 public:
  Backtest(const Shard& shard, const Origins& origins, const Formula& formula, FitOptions options, bool one_step,
           LongJob& job)
      : scores(shard, formula.target),
        shard_(shard),
        origins_(origins),
        formula_(formula),
        options_(std::move(options)),
        hides_targets_(!one_step && reads_own_target(formula)),
        job_(job),
        store_(shard, origins) {
    options_.from.clear();
    options_.until.clear();
    Unpacker earlier(job.recall());
    const BacktestCounts kept = earlier.at_end() ? counts : earlier.get<BacktestCounts>();
    const auto score = [&](const Block& block, const double* predictions) { scores.add(block, predictions); };
    if (kept.origins > 0 && store_.restore(job.checkpoint(), origins.forecasts(kept.origins), score)) counts = kept;
  }

  void run_next_origin() {
    const Index origin = counts.origins;
    try {
      const Unpredicted own = prepare(origin) ? predict(origin) : pass_over(origin);
      counts.unpredicted.add(own.summed_over(shard_.ranks()));
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      if (job_.is_stopping()) job_.stop([&] { return progress(); });
      throw Error("at the origin " + origins_.name(origin) + ": " + error.what());
    }
    ++counts.origins;
    job_.finish_step([&] { return progress(); });
  }

  void finish() {
    trainer_.reset();
    job_.finish_steps([&] { return progress(); });
    scores.finish();
  }

  /// `actual` and `prediction`, for a block's rows.
  Table results_of(Index number) {
    const Table table = shard_.load(number).table;
    Table results;
    results.add("actual", map_values(table[formula_.target].as_numbers(formula_.target), std::identity()));
    results.add("prediction", Column(store_.take(number, table.rows())));
    results.set_origin(table.origin());
    return results;
  }

  Scores scores;
  BacktestCounts counts;

 private:
  Bytes progress() {
    store_.write(job_.checkpoint());
    return pack(counts);
  }

  /// False if there is nothing to fit.
  bool prepare(Index origin) {
    try {
      if (trainer_) trainer_->move_to(origins_.training(origin), origins_.added(origin));
      if (!trainer_)
        trainer_ = std::make_unique<Trainer>(ExecutionSpace(), shard_, formula_, options_, origins_.training(origin),
                                             origins_.grows());
      return true;
    } catch (const NoUsableRow&) {
      if (++counts.unfitted_origins == origins_.size()) throw;
      trainer_.reset();
      return false;
    }
  }

  Unpredicted predict(Index origin) {
    const Communicator& ranks = shard_.ranks();
    const Model model = job_.fit(*trainer_, formula_, origin);
    Blocks& blocks = trainer_->blocks();
    ranks.together([&] { blocks.select(origins_.forecast(origin)); });
    const Unpredicted unpredicted = ranks.make_together([&] {
      const auto forecaster = hides_targets_ ? std::make_unique<Forecaster>(ExecutionSpace(), model, blocks) : nullptr;
      BlockPredictor predictor(ExecutionSpace(), model, {});
      for (Index number = 0; number < shard_.blocks(); ++number) {
        const LoadedBlock& block = blocks.load(number);
        forecaster ? keep(number, block, forecaster->forecast(predictor, number).data())
                   : keep(number, block, predictor.predict(block).data());
      }
      return predictor.unpredicted();
    });
    counts.failed_fits += Tally(model, ranks).failed();
    return unpredicted;
  }

  Unpredicted pass_over(Index origin) {
    return shard_.ranks().make_together([&] {
      Unpredicted unpredicted;
      for (Index number = 0; number < shard_.blocks(); ++number) {
        Block block = shard_.load(number);
        block.grouping = block.grouping.only(origins_.forecast(origin)(block.table));
        keep(number, block, std::vector(block.table.rows(), missing).data());
        for (const Span& rows : block.grouping.groups) unpredicted.unfitted_group += rows.size();
      }
      return unpredicted;
    });
  }

  void keep(Index number, const Block& block, const double* predictions) {
    scores.add(block, predictions);
    store_.add(number, block, predictions);
  }

  const Shard& shard_;
  const Origins& origins_;
  const Formula& formula_;
  FitOptions options_;
  bool hides_targets_;
  LongJob& job_;
  ForecastStore store_;
  std::unique_ptr<Trainer> trainer_;
};

}  // namespace

Outcome run_job(const BacktestJob& job, const Communicator& ranks) {
  const FitJob& fit = job.fit;
  const Formula formula = Formula::parse(fit.formula);
  if (fit.options.from.empty()) throw UsageError("a backtest needs its first origin, --from");
  check_options(formula, fit.options);
  const Duration every = Duration::parse(job.every);
  const std::optional<Duration> window = job.window.empty() ? std::nullopt : std::optional(Duration::parse(job.window));
  const DataFile data(fit.data);
  const RootOutput output(fit.output, {data.path()}, ranks);
  const std::vector<ColumnRequest> requests = columns_to_fit(formula, fit.options);
  constexpr double result_bytes = 40;
  const RowBudget budget{memory_budget(fit.options.solving.memory, ranks), derived_row_bytes(formula) + result_bytes};
  const OpenData table = data.open({with_keys(requests, fit.options), fit.options.time, fit.text, budget}, ranks);
  const FitOptions options = table.with_grid_keys(fit.options);
  const Shard shard(table.source, shard_to_fit(formula, options, requests), ranks);
  std::vector<std::string> copied = identifying_columns(options, shard.source(), {"origin", "actual", "prediction"});

  const Origins origins(shard, options.from, options.until, every, window);
  LongJob long_job(fit, options, pack(job.every, job.window, job.one_step), {&shard});
  Backtest backtest(shard, origins, formula, options, job.one_step, long_job);
  const BacktestCounts& counts = backtest.counts;
  const Index restored = counts.origins;
  ProgressLine progress;
  try {
    while (counts.origins < origins.size()) {
      backtest.run_next_origin();
      if (fit.shows_progress && ranks.is_root())
        progress.show(static_cast<double>(counts.origins - restored) / static_cast<double>(origins.size() - restored));
    }
  } catch (const Error&) {
    progress.end();
    throw;
  }
  progress.end();
  backtest.finish();

  const std::vector<std::string> names{"actual", "prediction"};
  const RowResults results(shard, names, [&](Index block) { return backtest.results_of(block); });
  Source source = shard.source();
  source.add_derived("origin", options.time, [&](const Table& rows) { return origins.of_rows(rows); });
  copied.emplace_back("origin");
  const RowSelector span = rows_between(shard.clocks(), options.from, options.until);
  ResultFile{source, copied, &results, names, span}.write(output, fit.output, table, formula.target);
  if (!job.scores.empty()) backtest.scores.write(RootOutput(job.scores, {data.path(), fit.output}, ranks), job.as_json);

  Outcome outcome{
      describe_omissions(total_unpredicted(ranks.is_root() ? counts.unpredicted : Unpredicted(), shard, span)),
      counts.failed_fits > 0};
  if (counts.unfitted_origins > 0)
    outcome.notes.push_back(counted(counts.unfitted_origins, "origin") + " had no usable row to fit");
  if (outcome.some_groups_failed)
    outcome.notes.push_back(counted(counts.failed_fits, "fit") + " of a group at an origin failed");
  long_job.close(restored, "origin", outcome);
  return outcome;
}

}  // namespace tamarack::internal
