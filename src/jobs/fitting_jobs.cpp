// The commands that learn from a table, with no stored model.
#include "checkpoint/checkpointing_monitor.hpp"
#include "core/text.hpp"
#include "evaluate/backtest.hpp"
#include "evaluate/combination.hpp"
#include "evaluate/search.hpp"
#include "jobs/fitted_grid.hpp"
#include "jobs/jobs.hpp"
#include "jobs/result_file.hpp"
#include "model/status_counts.hpp"
#include "report/summary.hpp"

namespace tamarack::internal {
namespace {

Outcome save_fit(Model model, const DataFile& data, const FileLayout& layout, const RootOutput& output) {
  model.date_format = layout.text.date_format;
  model.time_parts = layout.time_parts;
  output.ranks().collective_try([&] {
    if (output.ranks().is_root()) model.grid = fitted_grid(data, model);
  });
  save_model(model, output);
  return outcome_of(model, output.ranks());
}

}  // namespace

Outcome run_job(FitJob job, const Communicator& ranks) {
  const FileLayout layout = take_layout(job);
  const Formula formula = Formula::parse(job.formula, job.options);
  CheckpointingMonitor monitor(Checkpoint(job), job.shows_progress && ranks.is_root());
  DataFile data(job.data, job.more_data);
  const RootOutput output(job.output, data.paths(), ranks);
  const Model model = fit(ExecutionSpace(), data.dataset(layout), formula, job.options, ranks, monitor);
  Outcome outcome;
  monitor.checkpoint().make_room_for([&] { outcome = save_fit(model, data, layout, output); }, ranks);
  if (ranks.is_root()) monitor.checkpoint().remove();
  if (job.resume) {
    const std::vector<Index> counts = ranks.sum({monitor.restored(), monitor.recalled()});
    outcome.notes.push_back(counted(counts[0], "group") + " restored from the checkpoint" +
                            (counts[1] > 0 ? ", and " + counted(counts[1], "unfinished step") : ""));
  }
  monitor.checkpoint().report_trouble(ranks, outcome);
  return data.with_notes(outcome);
}

Outcome run_job(const SearchJob& job, const Communicator& ranks) {
  FitJob fit = job.fit;
  const FileLayout layout = take_layout(fit);
  DataFile data(fit.data, fit.more_data);
  DataFile other(job.validate.empty() ? fit.data : job.validate);
  const RootOutput output(fit.output, data.paths(other.paths()), ranks);
  const RootOutput log(job.prints_trials ? std::string(standard_stream) : "/dev/null", {}, ranks);
  const Dataset apart = job.validate.empty() ? Dataset() : other.dataset(layout);
  const auto print = [&](const std::string& lines) { log.write_text(lines); };
  SearchRequest request{fit.formula, fit.options, job.lists, job.validate_from, apart, print, Checkpoint(fit)};
  const auto save = [&](Model model) { return save_fit(std::move(model), data, layout, output); };
  return data.with_notes(
      other.with_notes(search(ExecutionSpace(), data.dataset(layout), std::move(request), ranks, save)));
}

Outcome run_job(const BacktestJob& job, const Communicator& ranks) {
  FitJob fit = job.fit;
  const FileLayout layout = take_layout(fit);
  const Formula formula = Formula::parse(fit.formula, fit.options);
  Checkpoint checkpoint(fit);
  DataFile data(fit.data, fit.more_data);
  const RootOutput output(fit.output, data.paths(), ranks);
  Backtest backtest(ExecutionSpace(), data.dataset(layout), formula, fit.options,
                    {job.every, job.window, job.one_step, job.gap, job.interval, job.quantiles}, ranks);
  std::vector<std::string> reserved = backtest.names();
  reserved.emplace_back("origin");
  std::vector<std::string> copied = identifying_columns(backtest.shard(), reserved);
  backtest.run(std::move(checkpoint), fit.shows_progress && ranks.is_root());
  const RowResults results = backtest.take_results();
  Source source = backtest.shard().source();
  source.add_derived("origin", fit.options.time, [&](const Table& rows) { return backtest.origins().of_rows(rows); });
  copied.emplace_back("origin");
  const ResultFile file{source,           copied,          &results,
                        backtest.names(), backtest.span(), text_keys(backtest.shard().keys())};
  backtest.checkpoint().make_room_for([&] { file.write(output, fit.output, data, formula.target); }, ranks);
  if (!job.scores.empty())
    write_scores({backtest.scores(), &backtest.leads(), {}}, RootOutput(job.scores, data.paths({fit.output}), ranks),
                 job.as_json);
  return data.with_notes(backtest.close());
}

Outcome run_job(CombineJob job, const Communicator& ranks) {
  if (!job.text.wide.empty()) throw UsageError("combine cannot read a table with --wide");
  const FileLayout layout{job.text, FileLayout::take_time_parts(job.options.time), job.options.target};
  DataFile data(job.data, job.more_data);
  const RootOutput output(job.output, data.paths(), ranks);
  const Combination combination(ExecutionSpace(), data.dataset(layout), job.options, ranks);
  const Shard& shard = combination.shard();
  const std::vector<std::string> copied = identifying_columns(shard, combination.names());
  Outcome outcome;
  const RowResults results = combination.run(outcome);
  ResultFile{shard.source(), copied, &results, combination.names(), {}, text_keys(shard.keys())}.write(
      output, job.output, data, job.options.target);
  return data.with_notes(outcome);
}

}  // namespace tamarack::internal
