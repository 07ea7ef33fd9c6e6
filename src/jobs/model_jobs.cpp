// The commands that read a stored model.
#include "core/text.hpp"
#include "explain/explain.hpp"
#include "forecast/update.hpp"
#include "io/hdf5/output.hpp"
#include "jobs/jobs.hpp"
#include "jobs/result_file.hpp"
#include "report/report.hpp"
#include "report/summary.hpp"

namespace tamarack::internal {
namespace {

/// A stored model and a table, divided among the ranks by group. An error on any rank is thrown on all.
struct DividedModel {
  DividedModel(const ModelUse& use, const ModelFile& file, DataFile& data, ShardRequest request, bool with_covariance,
               const Communicator& ranks)
      : shard(data.dataset(layout_for(file.outline(), use.text)), with_limits(std::move(request), use), ranks),
        span(rows_between(shard.time_encoding(), use.from, use.until)) {
    ranks.collective_try([&] {
      const Index groups = shard.groups().size();
      FitOptions loaded = file.outline().options;
      loaded.covariance = loaded.covariance && with_covariance;
      require_memory("holding " + counted(groups, "group") + " of the model",
                     shard.bytes() + static_cast<double>(groups) * bytes_per_group(file.outline().basis, loaded),
                     shard.source().budget.memory);
      model = file.load(shard.groups(), loaded.covariance);
    });
  }

  static ShardRequest with_limits(ShardRequest request, const ModelUse& use) {
    request.data.memory = use.memory;
    request.data.listed.add(use.missing);
    return request;
  }

  Shard shard;
  RowSelector span;
  Model model;
};

std::unique_ptr<const ModelFile> open_model(const std::string& path, const Communicator& ranks) {
  return ranks.collective_make([&] { return std::make_unique<const ModelFile>(path); });
}

/// The files of a job that predicts, and its forecaster.
struct AppliedModel {
  AppliedModel(const ModelUse& use, const Communicator& ranks)
      : data(use.data, use.more_data),
        output(use.output, data.paths({use.model}), ranks),
        file(open_model(use.model, ranks)) {}

  /// With `judges`, blocks also hold the target and the time.
  void open_table(const ModelUse& use, ForecastOptions options, bool judges) {
    const Model& outline = file->outline();
    divided = std::make_unique<DividedModel>(use, *file, data,
                                             shard_to_predict(outline, options, judges, use.from, use.until),
                                             options.needs_covariance(outline.options), output.ranks());
    options.selector = divided->span;
    output.ranks().collective_try(
        [&] { forecaster = std::make_unique<Forecaster>(ExecutionSpace(), divided->model, divided->shard, options); });
    forecaster->look_ahead();
  }

  DataFile data;
  RootOutput output;
  std::unique_ptr<const ModelFile> file;
  std::unique_ptr<const DividedModel> divided;
  std::unique_ptr<Forecaster> forecaster;
};

Index only_group(const GroupKeys& keys) {
  if (keys.size() == 1) return 0;
  throw UsageError("the model has " + counted(keys.size(), "group") + "; choose one with --only, such as " +
                   in_quotes(keys.name(0)));
}

}  // namespace

Outcome run_job(const PredictJob& job, const Communicator& ranks) {
  AppliedModel applied(job, ranks);
  applied.open_table(job, ForecastOptions::of(job.options), false);
  const Shard& shard = applied.divided->shard;
  const Formula& formula = applied.divided->model.basis.formula();
  const std::vector<std::string> names = applied.forecaster->columns().names;
  const std::vector<std::string> copied = identifying_columns(shard, names);
  const RowResults results(shard, names, [&](Index block) { return applied.forecaster->predict_table(block); });
  Outcome outcome{applied.forecaster->unpredicted().describe()};
  applied.forecaster.reset();
  const ResultFile file{shard.source(), copied, &results, names, applied.divided->span, text_keys(shard.keys())};
  file.write(applied.output, job.output, applied.data, formula.target);
  if (job.options.interval && formula.family.traits().distribution == Distribution::none)
    outcome.notes.push_back("the family " + formula.family.name() +
                            " has no distribution of new rows, so --interval gives se alone");
  return applied.data.with_notes(outcome);
}

Outcome run_job(const ScoreJob& job, const Communicator& ranks) {
  AppliedModel applied(job, ranks);
  applied.open_table(job, ForecastOptions::of(job.options), true);
  const Model& model = applied.divided->model;
  Scores scores(applied.divided->shard, model.basis.formula(), applied.forecaster->columns());
  scores.add_all(*applied.forecaster);
  write_scores({scores, nullptr, model.options.adapt ? std::optional(model.options.horizon) : std::nullopt},
               applied.output, job.as_json);
  return applied.data.with_notes({applied.forecaster->unpredicted().describe()});
}

Outcome run_job(const ReportJob& job, const Communicator& ranks) {
  if (job.data.empty() && !(job.from + job.until).empty())
    throw UsageError("--from and --until choose rows of DATA, which is not given");
  AppliedModel applied(job, ranks);
  if (!job.data.empty()) applied.open_table(job, options_to_report(applied.file->outline()), true);
  Outcome outcome;
  applied.output.write_text(report_page(*applied.file, applied.forecaster.get(), job.only, ranks, outcome));
  return applied.data.with_notes(outcome);
}

Outcome run_job(const UpdateJob& job, const Communicator& ranks) {
  DataFile data(job.data, job.more_data);
  const RootOutput output(job.output, data.paths(), ranks);
  const std::unique_ptr<const ModelFile> file = open_model(job.model, ranks);
  DividedModel divided(job, *file, data, shard_to_update(file->outline(), job.from, job.until), true, ranks);
  const UpdateCounts counts = update(ExecutionSpace(), divided.model, divided.shard, divided.span);
  save_model(divided.model, output);
  return data.with_notes({counts.describe()});
}

Outcome run_job(const SummaryJob& job, const Communicator& ranks) {
  RootOutput(job.output, {job.model}, ranks).write([&](const OutputFile& file) {
    const ModelFile model(job.model);
    file.write_stream([&](const Descriptor& stream) {
      job.as_json ? write_summary_json(model, stream) : stream.write(summary_text(model));
    });
  });
  return {};
}

Outcome run_job(const DesignJob& job, const Communicator& ranks) {
  Outcome outcome;
  DataFile data(job.data, job.more_data);
  hdf5::write_file(RootOutput(job.output, data.paths({job.model}), ranks), [&](const hdf5::OutputGroup& root) {
    const ModelFile file(job.model);
    const Index group = job.only ? file.find_group(*job.only, outcome.notes) : only_group(file.outline().keys);
    const Model& outline = file.outline();
    const bool joins = reads_across_groups(outline.basis.formula(), outline.options);
    const Model model = file.load((joins ? SeriesMap(outline.keys, outline.options.time) : SeriesMap()).around(group));
    const Explanation explanation = explain(ExecutionSpace(), model, data.dataset(layout_for(model, job.text)), group);
    root.add("design", explanation.design);
    root.add("penalty", explanation.penalty);
    root.add("coefficients", explanation.coefficients);
  });
  return data.with_notes(outcome);
}

}  // namespace tamarack::internal
