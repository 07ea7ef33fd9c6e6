// The commands that fit models to a table.
#include "checkpoint/checkpointing_monitor.hpp"
#include "core/text.hpp"
#include "evaluate/backtest.hpp"
#include "evaluate/search.hpp"
#include "jobs/fitted_grid.hpp"
#include "jobs/jobs.hpp"
#include "jobs/result_file.hpp"
#include "model/status_counts.hpp"
#include "report/summary.hpp"

namespace tamarack::internal {
namespace {

Outcome save_fit(Model model, const DataFile& data, const TextOptions& text, const RootOutput& output) {
  model.date_format = text.date_format;
  output.ranks().collective_try([&] {
    if (output.ranks().is_root()) model.grid = fitted_grid(data, model);
  });
  save_model(model, output);
  return outcome_of(model, output.ranks());
}

}  // namespace

Outcome run_job(const FitJob& job, const Communicator& ranks) {
  const Formula formula = Formula::parse(job.formula, job.options);
  CheckpointingMonitor monitor(Checkpoint(job), job.shows_progress && ranks.is_root());
  DataFile data(job.data);
  const RootOutput output(job.output, {data.path()}, ranks);
  const Model model = fit(ExecutionSpace(), data.dataset(job.text), formula, job.options, ranks, monitor);
  Outcome outcome;
  monitor.checkpoint().make_room_for([&] { outcome = save_fit(model, data, job.text, output); }, ranks);
  if (ranks.is_root()) monitor.checkpoint().remove();
  if (job.resume) {
    const std::vector<Index> counts = ranks.sum({monitor.restored(), monitor.recalled()});
    outcome.notes.push_back(counted(counts[0], "group") + " restored from the checkpoint" +
                            (counts[1] > 0 ? ", and " + counted(counts[1], "unfinished step") : ""));
  }
  monitor.checkpoint().report_trouble(ranks, outcome);
  return outcome;
}

Outcome run_job(const SearchJob& job, const Communicator& ranks) {
  const FitJob& fit = job.fit;
  DataFile data(fit.data);
  DataFile other(job.validate.empty() ? fit.data : job.validate);
  const RootOutput output(fit.output, {data.path(), other.path()}, ranks);
  const RootOutput log(job.prints_trials ? std::string(standard_stream) : "/dev/null", {}, ranks);
  const Dataset apart = job.validate.empty() ? Dataset() : other.dataset(fit.text);
  const auto print = [&](const std::string& lines) { log.write_text(lines); };
  SearchRequest request{fit.formula, fit.options, job.lists, job.validate_from, apart, print, Checkpoint(fit)};
  return search(ExecutionSpace(), data.dataset(fit.text), std::move(request), ranks,
                [&](Model model) { return save_fit(std::move(model), data, fit.text, output); });
}

Outcome run_job(const BacktestJob& job, const Communicator& ranks) {
  const FitJob& fit = job.fit;
  const Formula formula = Formula::parse(fit.formula, fit.options);
  Checkpoint checkpoint(fit);
  DataFile data(fit.data);
  const RootOutput output(fit.output, {data.path()}, ranks);
  Backtest backtest(ExecutionSpace(), data.dataset(fit.text), formula, fit.options,
                    {job.every, job.window, job.one_step}, ranks);
  std::vector<std::string> copied = identifying_columns(backtest.shard(), {"origin", "actual", "prediction"});
  backtest.run(std::move(checkpoint), fit.shows_progress && ranks.is_root());
  const RowResults results = backtest.take_results();
  Source source = backtest.shard().source();
  source.add_derived("origin", fit.options.time, [&](const Table& rows) { return backtest.origins().of_rows(rows); });
  copied.emplace_back("origin");
  const ResultFile file{
      source, copied, &results, {"actual", "prediction"}, backtest.span(), text_keys(backtest.shard().keys())};
  backtest.checkpoint().make_room_for([&] { file.write(output, fit.output, data, formula.target); }, ranks);
  if (!job.scores.empty())
    write_scores(backtest.scores(), RootOutput(job.scores, {data.path(), fit.output}, ranks), job.as_json);
  return backtest.close();
}

}  // namespace tamarack::internal
