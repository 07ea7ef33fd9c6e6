#include <filesystem>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "model/fit.hpp"
#include "workflow/checkpoint.hpp"
#include "workflow/data_file.hpp"
#include "workflow/jobs.hpp"
#include "workflow/model_file.hpp"
#include "workflow/progress_line.hpp"
#include "workflow/stop_request.hpp"
#include "workflow/tally.hpp"

namespace tamarack::internal {
namespace {

/// Nothing is kept beside a device or a pipe.
double checkpoint_interval(const FitJob& job) {
  if (!(job.checkpoint_seconds >= 0)) throw UsageError("--checkpoint-every must not be negative");
  std::error_code absent;
  return std::filesystem::is_other(std::filesystem::status(job.output, absent)) ? infinity : job.checkpoint_seconds;
}

class LongFit : public FitMonitor {
 public:
  LongFit(const FitJob& job, bool shows_progress)
      : resumes_(job.resume),
        keeps_(checkpoint_interval(job) < infinity),
        shows_progress_(shows_progress),
        checkpoint_(job.output, checkpoint_interval(job)) {}

  [[nodiscard]] const Checkpoint& checkpoint() const { return checkpoint_; }
  [[nodiscard]] Index restored() const { return restored_; }

  void begin(const Model& model, std::uint64_t checksum, std::vector<Index>& pending) override {
    checkpoint_.identify(model, checksum);
    restored_ = std::ssize(pending);
    if (resumes_) checkpoint_.restore(model, pending);
    restored_ -= std::ssize(pending);
    progress_ = {};
    StopRequest::listen(keeps_);
  }

  void solved(const Model& model, const std::vector<Index>& groups) override {
    if (keeps_) checkpoint_.add(model, groups);
  }

  void check() override {
    if (StopRequest::is_raised()) throw Error("stopped by SIGTERM; add --resume to the same command to go on");
  }

  void show(double share) override {
    if (shows_progress_) progress_.show(share);
  }

  void end(const Model& model, bool complete) override {
    progress_.end();
    // Writing the model may yet fail.
    if (!complete || checkpoint_.is_in_use() || StopRequest::is_raised()) checkpoint_.flush(model);
    StopRequest::listen(false);
  }

 private:
  bool resumes_;
  bool keeps_;
  bool shows_progress_;
  Checkpoint checkpoint_;
  ProgressLine progress_;
  Index restored_ = 0;
};

}  // namespace

Outcome run_job(const FitJob& job, const Communicator& ranks) {
  const Formula formula = Formula::parse(job.formula);
  check_options(formula, job.options);
  LongFit monitor(job, job.shows_progress && ranks.is_root());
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
  if (job.resume)
    outcome.notes.push_back(counted(ranks.sum(monitor.restored()), "group") + " restored from the checkpoint");
  if (!monitor.checkpoint().trouble().empty()) outcome.notes.push_back(monitor.checkpoint().trouble());
  return outcome;
}

Outcome save_fit(Model model, const TextOptions& text, const RootOutput& output) {
  model.date_format = text.date_format;
  save_model(model, output);
  const Tally tally(model, output.ranks());
  return {tally.describe_omissions(model), tally.failed() > 0};
}

}  // namespace tamarack::internal
