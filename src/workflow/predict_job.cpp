#include <algorithm>
#include <filesystem>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "model/interval.hpp"
#include "workflow/data_file.hpp"
#include "workflow/jobs.hpp"
#include "workflow/model_file.hpp"
#include "workflow/result_file.hpp"
#include "workflow/tally.hpp"

namespace tamarack::internal {
namespace {

/// The columns that tell which row a prediction belongs to.
std::vector<std::string> identifying_columns(const FitOptions& options, const Source& source,
                                             const std::vector<std::string>& results) {
  std::vector<std::string> names = options.group;
  if (source.has(options.time) && std::ranges::count(names, options.time) == 0) names.push_back(options.time);
  for (const std::string& name : names) {
    if (std::ranges::count(results, name) == 0) continue;
    throw Error("the output would have two columns named " + in_quotes(name) +
                "; rename the group or time column, and fit again");
  }
  return names;
}

bool names_hdf5(const std::string& path) {
  const std::string extension = lower_case(std::filesystem::path(path).extension().string());
  return extension == ".h5" || extension == ".hdf5";
}

}  // namespace

Outcome run_job(const PredictJob& job, const Communicator& ranks) {
  const PredictOptions options{job.options.terms, job.options.interval};
  const DataFile data(job.data);
  const RootOutput output(job.output, {job.model, data.path()}, ranks);
  std::unique_ptr<ModelFile> file;
  ranks.together([&] { file = std::make_unique<ModelFile>(job.model); });
  const Model& outline = file->outline();
  if (options.interval) check_interval(outline, *options.interval);
  const std::vector<std::string> names = result_names(outline, options);
  const RowBudget budget{memory_budget(job.memory, ranks), 8.0 * static_cast<double>(names.size())};
  const Shard shard(data.open(columns_to_predict(outline, options), budget, ranks), shard_to_predict(outline, options),
                    ranks);
  const std::vector<std::string> copied = identifying_columns(outline.options, shard.source(), names);

  Model model;
  std::unique_ptr<Predictor> predictor;
  ranks.together([&] {
    const Index groups = shard.groups().size();
    FitOptions loaded = outline.options;
    loaded.covariance = options.interval.has_value();
    const double each = bytes_per_group(outline.basis, loaded);
    require_memory("holding " + counted(groups, "group") + " of the model",
                   shard.bytes() + static_cast<double>(groups) * each, budget.memory);
    model = file->load(shard.groups(), loaded.covariance);
    predictor = std::make_unique<Predictor>(ExecutionSpace(), model, shard, options);
  });
  const RowResults results(shard, names, [&](Index block) { return predictor->predict(block); });
  const Unpredicted unpredicted = predictor->unpredicted();
  predictor.reset();

  const ResultFile contents{shard.source(), copied, results, names};
  // CSV has no types, so its keys were read as text. HDF5 has, and its readers expect numbers as numbers.
  names_hdf5(job.output) ? contents.write_hdf5(output, data.is_csv()) : contents.write_csv(output);
  return {describe_omissions(unpredicted)};
}

}  // namespace tamarack::internal
