// The commands that read a stored model.
#include "core/text.hpp"
#include "data/wide.hpp"
#include "explain/explain.hpp"
#include "io/hdf5/output.hpp"
#include "jobs/jobs.hpp"
#include "jobs/result_file.hpp"
#include "report/report.hpp"
#include "report/summary.hpp"

namespace tamarack::internal {
namespace {

/// With no date format of its own, a job reads by that of the fit.
FileLayout layout_for(const Model& model, TextOptions text) {
  if (text.date_format.empty()) text.date_format = model.date_format;
  if (!text.wide.empty() && std::ranges::count(model.keys.columns, series_key) == 0)
    throw UsageError("--wide needs a model whose groups have the key " + in_quotes(series_key));
  return {text, model.time_parts, model.basis.formula().target};
}

/// A job's files. Where it has a table, that and the model are divided among the ranks by group.
struct AppliedModel {
  /// With `judges`, blocks also hold the target and the time. An error on any rank is thrown on all.
  AppliedModel(const ModelUse& use, ForecastOptions wanted, bool judges, bool has_table, const Communicator& ranks)
      : data(use.data, use.more_data), output(use.output, data.paths({use.model}), ranks), options(std::move(wanted)) {
    ranks.collective_try([&] { file = std::make_unique<ModelFile>(use.model); });
    if (!has_table) return;
    const Model& outline = file->outline();
    ShardRequest request = shard_to_predict(outline, options, judges, use.from, use.until);
    request.data.memory = use.memory;
    request.data.listed.add(use.missing);
    shard = std::make_unique<Shard>(data.dataset(layout_for(outline, use.text)), request, ranks);
    options.selector = rows_between(shard->time_encoding(), use.from, use.until);
    ranks.collective_try([&] {
      const Index groups = shard->groups().size();
      FitOptions loaded = outline.options;
      loaded.covariance = options.needs_covariance();
      require_memory("holding " + counted(groups, "group") + " of the model",
                     shard->bytes() + static_cast<double>(groups) * bytes_per_group(outline.basis, loaded),
                     shard->source().budget.memory);
      model = file->load(shard->groups(), loaded.covariance);
    });
    ranks.collective_try([&] { forecaster = std::make_unique<Forecaster>(ExecutionSpace(), model, *shard, options); });
  }

  DataFile data;
  RootOutput output;
  ForecastOptions options;
  std::unique_ptr<const ModelFile> file;
  std::unique_ptr<const Shard> shard;
  Model model;
  std::unique_ptr<Forecaster> forecaster;
};

Index only_group(const GroupKeys& keys) {
  if (keys.size() == 1) return 0;
  throw UsageError("the model has " + counted(keys.size(), "group") + "; choose one with --only, such as " +
                   in_quotes(keys.name(0)));
}

}  // namespace

Outcome run_job(const PredictJob& job, const Communicator& ranks) {
  AppliedModel applied(
      job, {.with_terms = job.options.terms, .interval = job.options.interval, .quantiles = job.options.quantiles},
      false, true, ranks);
  const std::vector<std::string> names = result_names(applied.model, applied.options);
  const std::vector<std::string> copied = identifying_columns(*applied.shard, names);
  const RowResults results(*applied.shard, names,
                           [&](Index block) { return applied.forecaster->predict_table(block); });
  const Unpredicted unpredicted = applied.forecaster->unpredicted();
  applied.forecaster.reset();
  const ResultFile file{applied.shard->source(),      copied, &results, names, applied.options.selector,
                        text_keys(applied.model.keys)};
  file.write(applied.output, job.output, applied.data, applied.model.basis.formula().target);
  Outcome outcome{unpredicted.describe()};
  if (const Family& family = applied.model.basis.formula().family;
      job.options.interval && family.traits().distribution == Distribution::none)
    outcome.notes.push_back("the family " + family.name() +
                            " has no distribution of new rows, so --interval gives se alone");
  return applied.data.with_notes(outcome);
}

Outcome run_job(const ScoreJob& job, const Communicator& ranks) {
  const AppliedModel applied(job, {}, true, true, ranks);
  Scores scores(*applied.shard, applied.model.basis.formula());
  scores.add_all(*applied.forecaster);
  write_scores(scores, applied.output, job.as_json);
  return applied.data.with_notes({applied.forecaster->unpredicted().describe()});
}

Outcome run_job(const ReportJob& job, const Communicator& ranks) {
  if (job.data.empty() && !(job.from + job.until).empty())
    throw UsageError("--from and --until choose rows of DATA, which is not given");
  const AppliedModel applied(job, {}, true, !job.data.empty(), ranks);
  Outcome outcome;
  applied.output.write_text(report_page(*applied.file, applied.forecaster.get(), job.only, ranks, outcome));
  return applied.data.with_notes(outcome);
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
