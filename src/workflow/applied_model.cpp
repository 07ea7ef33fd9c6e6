#include "workflow/applied_model.hpp"

#include "core/text.hpp"
#include "model/interval.hpp"

namespace tamarack::internal {

AppliedModel::AppliedModel(const ModelFile& file, const DataFile& table, const ModelUse& use, PredictOptions wanted,
                           bool judges, const Communicator& ranks)
    : options(std::move(wanted)) {
  const Model& outline = file.outline();
  const Formula& formula = outline.basis.formula();
  const std::string& time = outline.options.time;
  check_span(time, use.from, use.until);
  if (options.interval) check_interval(outline, *options.interval);
  std::vector<ColumnRequest> more;
  if (judges) more.push_back({formula.target});
  if (!use.from.empty() || !use.until.empty()) more.push_back({time, ColumnRequest::Use::times});
  if (judges && !time.empty()) more.push_back({time, ColumnRequest::Use::labels, true});
  std::vector<ColumnRequest> requests = columns_to_predict(outline, options);
  requests.insert(requests.end(), more.begin(), more.end());
  const RowBudget budget{memory_budget(use.memory, ranks),
                         8.0 * static_cast<double>(result_names(outline, options).size()) + derived_row_bytes(formula)};
  data = table.open({requests, time, text_for(outline, use.text), budget}, ranks);
  data.require_trained_axes(outline.keys);
  shard = std::make_unique<Shard>(data.source, shard_to_predict(outline, options, more), ranks);
  options.selector = rows_between(shard->clocks(), use.from, use.until);
  ranks.together([&] {
    const Index groups = shard->groups().size();
    FitOptions loaded = outline.options;
    loaded.covariance = options.interval.has_value();
    require_memory("holding " + counted(groups, "group") + " of the model",
                   shard->bytes() + static_cast<double>(groups) * bytes_per_group(outline.basis, loaded),
                   budget.memory);
    model = std::make_unique<Model>(file.load(shard->groups(), loaded.covariance));
  });
  ranks.together([&] { predictor = std::make_unique<Predictor>(ExecutionSpace(), *model, *shard, options); });
}

std::unique_ptr<const ModelFile> open_model(const std::string& path, const Communicator& ranks) {
  std::unique_ptr<const ModelFile> file;
  ranks.together([&] { file = std::make_unique<ModelFile>(path); });
  return file;
}

}  // namespace tamarack::internal
