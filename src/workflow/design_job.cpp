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

Index choose_group(const GroupKeys& keys, const std::optional<std::string>& only) {
  if (!only) {
    if (keys.size() == 1) return 0;
    throw UsageError("the model has " + counted(keys.size(), "group") + "; choose one with --only, such as " +
                     in_quotes(keys.name(0)));
  }
  constexpr Index most_compared = 10'000;
  std::vector<std::string> others;
  for (Index group = 0; group < keys.size(); ++group) {
    std::string name = keys.name(group);
    if (name == *only) return group;
    if (group < most_compared) others.push_back(std::move(name));
  }
  throw Error("the model has no group " + in_quotes(*only) + suggest(*only, others));
}

}  // namespace

Outcome run_job(const DesignJob& job, const Communicator& ranks) {
  const DataFile data(job.data);
  const RootOutput output(job.output, {job.model, data.path()}, ranks);
  hdf5::write_file(output, [&](const hdf5::OutputGroup& root) {
    const ModelFile file(job.model);
    const Index group = choose_group(file.outline().keys, job.only);
    const Model model = file.load({group, group + 1});
    const Communicator alone;
    const Explanation explanation = explain(
        ExecutionSpace(), model, data.open(columns_to_predict(model), {memory_budget({}, alone)}, alone), group);
    root.add("design", explanation.design);
    root.add("penalty", explanation.penalty);
    root.add("coefficients", explanation.coefficients);
  });
  return {};
}

}  // namespace tamarack::internal
