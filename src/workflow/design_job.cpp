#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "io/hdf5_output.hpp"
#include "io/root_output.hpp"
#include "model/explain.hpp"
#include "model/predict.hpp"
#include "workflow/data_file.hpp"
#include "workflow/jobs.hpp"
#include "workflow/model_file.hpp"

namespace tamarack::internal {
namespace {

Index only_group(const GroupKeys& keys) {
  if (keys.size() == 1) return 0;
  throw UsageError("the model has " + counted(keys.size(), "group") + "; choose one with --only, such as " +
                   in_quotes(keys.name(0)));
}

}  // namespace

Outcome run_job(const DesignJob& job, const Communicator& ranks) {
  const DataFile data(job.data);
  const RootOutput output(job.output, {job.model, data.path()}, ranks);
  hdf5::write_file(output, [&](const hdf5::OutputGroup& root) {
    const ModelFile file(job.model);
    const Index group = job.only ? file.find_group(*job.only) : only_group(file.outline().keys);
    const Model model = file.load({group, group + 1});
    const Communicator alone;
    const DataRequest request{
        columns_to_predict(model), model.options.time, text_for(model, job.text), {memory_budget({}, alone)}};
    const OpenData table = data.open(request, alone);
    table.require_trained_axes(model.keys);
    const Explanation explanation = explain(ExecutionSpace(), model, table.source, group);
    root.add("design", explanation.design);
    root.add("penalty", explanation.penalty);
    root.add("coefficients", explanation.coefficients);
  });
  return {};
}

}  // namespace tamarack::internal
