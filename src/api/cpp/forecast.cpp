#include <tamarack/forecast.hpp>

#include "api/cpp/access.hpp"
#include "evaluate/combination.hpp"
#include "forecast/stepper.hpp"

namespace tamarack {

using internal::Access;

struct Stepper::State {
  State(Model given, std::int64_t rows)
      : model(std::move(given)), steps(Access::model_of(model), Access::rows_of(model), rows) {}

  Model model;
  internal::Stepper steps;
};

Stepper::Stepper(const Model& model, std::int64_t rows_per_horizon) {
  internal::require_kokkos();
  if (rows_per_horizon < 0 || rows_per_horizon > INT32_MAX)
    throw UsageError("the number of rows per horizon is " + std::to_string(rows_per_horizon));
  state_ = std::make_unique<State>(model, rows_per_horizon);
}

Stepper::Stepper(Stepper&& other) noexcept = default;
Stepper& Stepper::operator=(Stepper&& other) noexcept = default;
Stepper::~Stepper() = default;

double Stepper::predict(std::int64_t group, double time, const double* values, std::int64_t count) const {
  internal::check_row(state_->model, group, values, count);
  return state_->steps.predict(group, time, values, {}, internal::missing);
}

double Stepper::quantile(std::int64_t group, double time, const double* values, std::int64_t count, double level,
                         std::optional<double> weight) const {
  internal::check_row(state_->model, group, values, count);
  return state_->steps.predict(group, time, values, level, weight.value_or(internal::missing));
}

bool Stepper::update(std::int64_t group, double time, const double* values, std::int64_t count, double target,
                     std::optional<double> weight) {
  internal::check_row(state_->model, group, values, count);
  return state_->steps.update(group, time, values, target, weight.value_or(internal::missing));
}

Model Stepper::model() const {
  internal::Model copy = Access::model_of(state_->model);
  copy.adaptive = state_->steps.copy_of_states();
  return Access::publish(std::move(copy));
}

Combined combine(const ExecutionSpace& space, const Table& table, const CombineOptions& options, const Ranks& ranks) {
  const internal::Combination combination(space, Access::dataset_of(space, table), options,
                                          Access::communicator_of(ranks));
  Combined combined;
  const internal::Table found = combination.run(combined).read(0);
  combined.prediction = published(found["prediction"]);
  for (std::size_t i = 1; i < combination.names().size(); ++i)
    combined.weights.push_back(published(found[combination.names()[i]]));
  return combined;
}

}  // namespace tamarack
