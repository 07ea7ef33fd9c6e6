#include "io/root_output.hpp"
#include "workflow/jobs.hpp"
#include "workflow/model_file.hpp"
#include "workflow/summary.hpp"

namespace tamarack::internal {

Outcome run_job(const SummaryJob& job, const Communicator& ranks) {
  RootOutput(job.output, {job.model}, ranks).write([&](const OutputFile& file) {
    const ModelFile model(job.model);
    file.write_stream([&](const Descriptor& stream) {
      job.as_json ? write_summary_json(model, stream) : stream.write(summary_text(model));
    });
  });
  return {};
}

}  // namespace tamarack::internal
