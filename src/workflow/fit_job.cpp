#include "model/fit.hpp"
#include "workflow/data_file.hpp"
#include "workflow/jobs.hpp"
#include "workflow/model_file.hpp"
#include "workflow/root_output.hpp"
#include "workflow/tally.hpp"

namespace tamarack {

Outcome run(const FitJob& job, const Communicator& ranks) {
  const Formula formula = Formula::parse(job.formula);
  check_options(formula, job.options);
  const DataFile data(job.data);
  const RootOutput output(job.output, {data.path()}, ranks);
  const Table table = data.read(columns_to_fit(formula, job.options), ranks);
  return save_fit(fit(ExecutionSpace(), table, formula, job.options, ranks), output, ranks);
}

Outcome save_fit(const Model& model, const RootOutput& output, const Communicator& ranks) {
  Outcome outcome;
  Index failed = 0;
  output.write([&](const OutputFile& file) {
    save_model(model, file);
    outcome.notes = describe_omissions(model);
    failed = Tally(model).failed();
  });
  outcome.some_groups_failed = ranks.sum(failed) > 0;
  return outcome;
}

}  // namespace tamarack
