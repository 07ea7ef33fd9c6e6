#include "workflow/applied_model.hpp"
#include "workflow/jobs.hpp"
#include "workflow/scores.hpp"
#include "workflow/tally.hpp"

namespace tamarack::internal {

Outcome run_job(const ScoreJob& job, const Communicator& ranks) {
  const DataFile data(job.data);
  const RootOutput output(job.output, {job.model, data.path()}, ranks);
  const auto file = open_model(job.model, ranks);
  const AppliedModel applied(*file, data, job, {}, true, ranks);
  Scores scores(*applied.shard, applied.model->basis.formula().target);
  ranks.together([&] {
    for (Index block = 0; block < applied.shard->blocks(); ++block) {
      scores.add(applied.predictor->load(block), applied.predictor->predict_values(block).data());
    }
  });
  scores.finish();
  scores.write(output, job.as_json);
  return {describe_omissions(applied.predictor->unpredicted())};
}

}  // namespace tamarack::internal
