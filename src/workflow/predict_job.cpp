#include "workflow/applied_model.hpp"
#include "workflow/jobs.hpp"
#include "workflow/result_file.hpp"
#include "workflow/tally.hpp"

namespace tamarack::internal {

Outcome run_job(const PredictJob& job, const Communicator& ranks) {
  const DataFile data(job.data);
  const RootOutput output(job.output, {job.model, data.path()}, ranks);
  const auto file = open_model(job.model, ranks);
  AppliedModel applied(*file, data, job, {job.options.terms, job.options.interval}, false, ranks);
  const Model& model = *applied.model;
  const std::vector<std::string> names = result_names(model, applied.options);
  const Source& source = applied.shard->source();
  const std::vector<std::string> copied = identifying_columns(model.options, source, names);

  const RowResults results(*applied.shard, names, [&](Index block) { return applied.predictor->predict(block); });
  const Unpredicted unpredicted = applied.predictor->unpredicted();
  applied.predictor.reset();
  ResultFile{source, copied, &results, names, applied.options.selector}.write(output, job.output, applied.data,
                                                                              model.basis.formula().target);
  return {describe_omissions(unpredicted)};
}

}  // namespace tamarack::internal
