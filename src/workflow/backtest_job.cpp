#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "model/fit.hpp"
#include "model/forecast.hpp"
#include "workflow/jobs.hpp"
#include "workflow/origins.hpp"
#include "workflow/progress_line.hpp"
#include "workflow/result_file.hpp"
#include "workflow/scores.hpp"
#include "workflow/tally.hpp"

namespace tamarack::internal {
namespace {

class Backtest {
 public:
  Backtest(const Shard& shard, const Formula& formula, FitOptions options, bool one_step)
      : scores(shard, formula.target),
        shard_(shard),
        formula_(formula),
        options_(std::move(options)),
        hides_targets_(!one_step && reads_own_target(formula)),
        spool_(shard.source().budget.spool_bytes()),
        spooled_(shard.blocks()) {
    options_.from.clear();
    options_.until.clear();
  }

  void run(const Origins& origins, Index origin) {
    try {
      if (trainer_) trainer_->move_to(origins.training(origin), origins.added(origin));
      if (!trainer_)
        trainer_ = std::make_unique<Trainer>(ExecutionSpace(), shard_, formula_, options_, origins.training(origin),
                                             origins.grows());
    } catch (const NoUsableRow&) {
      if (++unfitted_origins == origins.size()) throw;
      return pass_over(origins.forecast(origin));
    }
    const Model model = trainer_->fit(formula_);
    failed_fits += Tally(model, shard_.ranks()).failed();
    shard_.ranks().together([&] {
      BlockPredictor predictor(ExecutionSpace(), model, {});
      trainer_->blocks().select(origins.forecast(origin));
      for (Index number = 0; number < shard_.blocks(); ++number) {
        const LoadedBlock& block = trainer_->blocks().load(number);
        hides_targets_ ? keep(number, block, forecast(predictor, model, shard_, block).data())
                       : keep(number, block, predictor.predict(block).data());
      }
      unpredicted.missing_input += predictor.unpredicted().missing_input;
      unpredicted.unseen_level += predictor.unpredicted().unseen_level;
      unpredicted.unfitted_group += predictor.unpredicted().unfitted_group;
    });
  }

  /// `actual` and `prediction`, for a block's rows.
  Table results_of(Index number) {
    trainer_.reset();
    const Table table = shard_.load(number).table;
    std::vector<double> predictions(table.rows(), missing);
    for (const Index entry : spooled_[number]) {
      const Table kept = spool_.take(entry);
      const Column& rows = kept["row"];
      const Column& values = kept["prediction"];
      for (Index i = 0; i < kept.rows(); ++i) predictions[static_cast<std::size_t>(rows.value(i))] = values.value(i);
    }
    Table results;
    results.add("actual", map_values(table[formula_.target].as_numbers(formula_.target), std::identity()));
    results.add("prediction", Column(std::move(predictions)));
    results.set_origin(table.origin());
    return results;
  }

  Scores scores;
  Unpredicted unpredicted;
  Index failed_fits = 0;
  Index unfitted_origins = 0;

 private:
  void pass_over(const RowSelector& selector) {
    trainer_.reset();
    shard_.ranks().together([&] {
      for (Index number = 0; number < shard_.blocks(); ++number) {
        Block block = shard_.load(number);
        block.grouping = block.grouping.only(selector(block.table));
        scores.add(block, std::vector(block.table.rows(), missing).data());
        for (const Span& rows : block.grouping.groups) unpredicted.unfitted_group += rows.size();
      }
    });
  }

  void keep(Index number, const Block& block, const double* predictions) {
    scores.add(block, predictions);
    std::vector<Index> rows;
    block.grouping.for_rows([&](Index /*group*/, Index row) { rows.push_back(row); });
    Table kept;
    kept.add("prediction", take_rows(Column(predictions, block.table.rows(), nullptr), rows));
    kept.add("row", Column(std::move(rows)));
    spooled_[number].push_back(spool_.add(kept));
  }

  const Shard& shard_;
  const Formula& formula_;
  FitOptions options_;
  bool hides_targets_;
  std::unique_ptr<Trainer> trainer_;
  Spool spool_;
  std::vector<std::vector<Index>> spooled_;  ///< by block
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
  Backtest backtest(shard, formula, options, job.one_step);
  ProgressLine progress;
  for (Index origin = 0; origin < origins.size(); ++origin) {
    try {
      backtest.run(origins, origin);
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      progress.end();
      throw Error("at the origin " + origins.name(origin) + ": " + error.what());
    }
    if (fit.shows_progress && ranks.is_root())
      progress.show(static_cast<double>(origin + 1) / static_cast<double>(origins.size()));
  }
  progress.end();
  backtest.scores.finish();

  const std::vector<std::string> names{"actual", "prediction"};
  const RowResults results(shard, names, [&](Index block) { return backtest.results_of(block); });
  Source source = shard.source();
  source.add_derived("origin", options.time, [&](const Table& rows) { return origins.of_rows(rows); });
  copied.emplace_back("origin");
  const RowSelector span = rows_between(shard.clocks(), options.from, options.until);
  ResultFile{source, copied, &results, names, span}.write(output, fit.output, table, formula.target);
  if (!job.scores.empty()) backtest.scores.write(RootOutput(job.scores, {data.path(), fit.output}, ranks), job.as_json);

  Outcome outcome{describe_omissions(total_unpredicted(backtest.unpredicted, shard, span)), backtest.failed_fits > 0};
  if (backtest.unfitted_origins > 0)
    outcome.notes.push_back(counted(backtest.unfitted_origins, "origin") + " had no usable row to fit");
  if (outcome.some_groups_failed)
    outcome.notes.push_back(counted(backtest.failed_fits, "fit") + " of a group at an origin failed");
  return outcome;
}

}  // namespace tamarack::internal
