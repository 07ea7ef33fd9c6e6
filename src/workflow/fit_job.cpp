

#include "core/text.hpp"
#include "model/fit.hpp"
#include "workflow/data_file.hpp"
#include "workflow/jobs.hpp"
#include "workflow/long_fit.hpp"
#include "workflow/model_file.hpp"
#include "workflow/tally.hpp"

namespace tamarack::internal {

Outcome run_job(const FitJob& job, const Communicator& ranks) {
  const Formula formula = Formula::parse(job.formula);
  check_options(formula, job.options);
  LongFit monitor(Checkpoint(job), job.shows_progress && ranks.is_root());
  const DataFile data(job.data);
  const RootOutput output(job.output, {data.path()}, ranks);
  const std::vector<ColumnRequest> requests = columns_to_fit(formula, job.options);
  const RowBudget budget{memory_budget(job.options.solving.memory, ranks), derived_row_bytes(formula)};
  const OpenData table = data.open({with_keys(requests, job.options), job.options.time, job.text, budget}, ranks);
  const FitOptions options = table.with_grid_keys(job.options);
  const Shard shard(table.source, shard_to_fit(formula, options, requests), ranks);
  Outcome outcome =
      save_fit(Trainer(ExecutionSpace(), shard, formula, options).fit(formula, monitor), job.text, output);

  if (ranks.is_root()) monitor.checkpoint().remove();
  if (job.resume) {
    const std::vector<Index> counts = ranks.sum({monitor.restored(), monitor.recalled()});
    outcome.notes.push_back(counted(counts[0], "group") + " restored from the checkpoint" +
                            (counts[1] > 0 ? ", and " + counted(counts[1], "unfinished step") : ""));
  }
  monitor.checkpoint().report_trouble(ranks, outcome);
  return outcome;
}

Outcome save_fit(Model model, const TextOptions& text, const RootOutput& output) {
  model.date_format = text.date_format;
  save_model(model, output);
  const Tally tally(model, output.ranks());
  return {tally.describe_omissions(model), tally.failed() > 0};
}

}  // namespace tamarack::internal
