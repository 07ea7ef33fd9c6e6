#include "api/cpp/access.hpp"
#include "core/text.hpp"
#include "forecast/forecaster.hpp"
#include "forecast/update.hpp"
#include "model/all_levels.hpp"

#if TAMARACK_HAS_HDF5
#include "store/model_file.hpp"
#endif

namespace tamarack {
namespace {

/// `outputs` has a row for each result, on the device. What it returns has only the counts.
Predictions predict_table(const ExecutionSpace& space, const internal::Model& model, const Table& table,
                          internal::ForecastOptions options, internal::DeviceCopies& copies,
                          const internal::Matrix<double>& outputs) {
  options.copies = &copies;
  const internal::Shard shard(internal::Access::dataset_of(space, table), shard_to_predict(model, options), {});
  internal::Forecaster forecaster(space, model, shard, options);
  forecaster.look_ahead();
  forecaster.predict_into(0, outputs);
  using internal::Unpredicted;
  const Unpredicted counts = forecaster.unpredicted();
  return {.missing_input = counts.rows(Unpredicted::missing_input),
          .unseen_level = counts.rows(Unpredicted::unseen_level),
          .unknown_group = counts.rows(Unpredicted::unknown_group),
          .unfitted_group = counts.rows(Unpredicted::unfitted_group),
          .far_input = counts.rows(Unpredicted::far_input),
          .extrapolated = counts.rows(Unpredicted::outside),
          .below_zero = counts.rows(Unpredicted::below_zero),
          .unadapted = counts.rows(Unpredicted::unadapted),
          .unreconciled = counts.rows(Unpredicted::unreconciled)};
}

}  // namespace

void internal::require_kokkos() {
  if (!Kokkos::is_initialized())
    throw NotStarted("Kokkos is not running: call Kokkos::initialize or tamarack_start first");
}

void internal::check_group(const Model& model, std::int64_t group) {
  if (model.held.holds(group)) return;
  throw UsageError("there is no group number " + std::to_string(group) + ": the model has " +
                   counted(model.groups(), "group") + ", counted from 0");
}

void internal::check_row(const tamarack::Model& model, std::int64_t group, const double* values, std::int64_t count) {
  check_group(Access::model_of(model), group);
  if (count == std::ssize(model.inputs()) && (values != nullptr || count == 0)) return;
  throw UsageError("a row of this model has " + counted(std::ssize(model.inputs()), "input") + ", not " +
                   std::to_string(values == nullptr ? 0 : count));
}

void internal::reject_files() { throw Error("this build of Tamarack has no HDF5, so it cannot save or load"); }

Model internal::Access::publish(Model model) {
  return tamarack::Model(std::make_shared<const tamarack::Model::State>(std::move(model)));
}

Formula::Formula(std::string text) : text_(std::move(text)) { static_cast<void>(internal::Formula::parse(text_)); }

Model::State::State(internal::Model fitted) : model(std::move(fitted)), rows(model) {
  for (const internal::Term& term : model.basis.formula().terms) terms.push_back(term.label);
}

Model Model::load([[maybe_unused]] const std::string& path) {
  internal::require_kokkos();
#if TAMARACK_HAS_HDF5
  const internal::ModelFile file(path);
  return internal::Access::publish(file.load({0, file.outline().groups()}, true));
#else
  internal::reject_files();
#endif
}

void Model::save([[maybe_unused]] const std::string& path) const {
#if TAMARACK_HAS_HDF5
  internal::save_model(state_->model, internal::RootOutput(path, {}, {}));
#else
  internal::reject_files();
#endif
}

Predictions Model::predict(const ExecutionSpace& space, const Table& table, const PredictOptions& options) const {
  internal::require_kokkos();
  const internal::Model& model = state_->model;
  const auto wanted = internal::ForecastOptions::of(options);
  const internal::ResultColumns columns(model, wanted);
  const auto outputs = internal::allocate<internal::Matrix<double>>("predictions", columns.names.size(), table.rows());
  Predictions predictions = predict_table(space, model, table, wanted, state_->copies, outputs);
  const auto at = [all = internal::on_host(space, outputs)](std::int64_t place) {
    return place < 0 ? Column() : Column(Kokkos::subview(all, place, Kokkos::ALL));
  };
  predictions.prediction = at(0);
  predictions.intercept = at(options.terms ? 1 : -1);
  for (std::int64_t term = 0; options.terms && term < std::ssize(state_->terms); ++term)
    predictions.terms.push_back(at(2 + term));
  predictions.offset = at(columns.offset);
  predictions.link = at(columns.link);
  predictions.adaptation = at(columns.adaptation);
  predictions.reconciliation = at(columns.reconciliation);
  predictions.se = at(columns.se);
  predictions.sigma = at(columns.se < 0 ? -1 : columns.sigma);
  std::int64_t next = columns.bounds;
  if (options.interval && next >= 0) {
    predictions.lower = at(next++);
    predictions.upper = at(next++);
  }
  while (next >= 0 && next < std::ssize(columns.names)) predictions.quantiles.push_back(at(next++));
  return predictions;
}

Updated Model::update(const ExecutionSpace& space, const Table& table) const {
  internal::require_kokkos();
  internal::Model model = state_->model;
  const internal::Shard shard(internal::Access::dataset_of(space, table), shard_to_update(state_->model), {});
  const internal::UpdateCounts counts = internal::update(space, model, shard);
  return {internal::Access::publish(std::move(model)), counts.added, counts.known, counts.corrected, counts.describe()};
}

// NOLINTNEXTLINE(readability-non-const-parameter): a kernel writes the values
Predictions Model::write_prediction(const ExecutionSpace& space, const Table& table, double* values, std::int64_t rows,
                                    bool is_contiguous) const {
  internal::require_kokkos();
  if (!is_contiguous) throw UsageError("the View for the prediction must be contiguous");
  if (rows != table.rows()) {
    throw UsageError("the View for the prediction has " + internal::counted(rows, "row") + ", but the table has " +
                     std::to_string(table.rows()));
  }
  return predict_table(space, state_->model, table, {}, state_->copies, internal::Matrix<double>(values, 1, rows));
}

double Model::predict_row(std::int64_t group, const double* values, std::int64_t count) const {
  internal::check_row(*this, group, values, count);
  if (state_->model.options.adapt) throw UsageError("a model that adapts needs each row's time, which a stepper takes");
  return state_->rows.predict(group, values);
}

const std::vector<std::string>& Model::inputs() const { return state_->rows.columns(); }
double Model::level(const std::string& input, const std::string& text) const { return state_->rows.level(input, text); }
const std::vector<std::string>& Model::terms() const { return state_->terms; }
std::int64_t Model::groups() const { return state_->model.groups(); }

std::int64_t Model::failed_groups() const {
  const auto& status = state_->model.fits.status;
  return std::count_if(status.data(), status.data() + status.size(), internal::has_failed);
}

GroupSummary Model::summary(std::int64_t group) const {
  check_group(state_->model, group);
  const auto& fits = state_->model.fits;
  return {state_->model.keys.name(group),
          std::string(status_name(fits.status(group))),
          std::string(internal::status_reasons.at(static_cast<std::size_t>(fits.status(group)))),
          fits.rows(group),
          fits.dropped(group),
          fits.edf(group),
          fits.gcv(group),
          fits.sigma(group),
          result(group, "ap"),
          result(group, "term_edf"),
          result(group, "coefficients")};
}

std::vector<double> Model::result(std::int64_t group, const std::string& name) const {
  check_group(state_->model, group);
  std::optional<std::vector<double>> found;
  const auto read = [&](const internal::ResultField& field, const auto& view) {
    if (name != field.name) return;
    std::vector<double>& numbers = found.emplace();
    if (internal::depends_on_own_levels(field, state_->model.basis)) {
      numbers = internal::with_all_levels(state_->model, field, group);
      return;
    }
    for (const auto value : internal::values_of(view, {group, group + 1}))
      numbers.push_back(static_cast<double>(value));
  };
  for_each_result(read, state_->model.fits);
  if (found) return *found;
  std::vector<std::string> known;
  for (const Description& own : describe_results()) known.push_back(own.name);
  throw UsageError("a group has no field " + in_quotes(name) + suggest(name, known));
}

std::int64_t Model::find_group(const std::string& name) const {
  std::call_once(state_->named, [&] {
    for (std::int64_t group = 0; group < groups(); ++group)
      state_->groups_by_name.emplace(state_->model.keys.name(group), group);
  });
  const auto found = state_->groups_by_name.find(name);
  if (found == state_->groups_by_name.end()) throw Error("the model has no group " + in_quotes(name));
  return found->second;
}

}  // namespace tamarack
