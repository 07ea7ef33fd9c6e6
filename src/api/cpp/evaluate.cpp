#include <tamarack/evaluate.hpp>

#include "api/cpp/access.hpp"
#include "evaluate/backtest.hpp"
#include "evaluate/search.hpp"
#include "model/status_counts.hpp"

namespace tamarack {
namespace {

ScoreResult score_result(const internal::Scores& scores, const Outcome& outcome) {
  ScoreResult result{outcome, scores.total(), {}};
  for (std::int64_t group = 0; group < scores.groups(); ++group) result.groups.push_back(scores.of(group));
  return result;
}

}  // namespace

using internal::Access;

ScoreResult score(const ExecutionSpace& space, const Model& model, const Table& table, const std::string& from,
                  const std::string& until) {
  const internal::Model& own = Access::model_of(model);
  const internal::Shard shard(Access::dataset_of(space, table), shard_to_predict(own, {}, true, from, until), {});
  internal::Forecaster forecaster(space, own, shard, {.selector = rows_between(shard.time_encoding(), from, until)});
  internal::Scores scores(shard, own.basis.formula());
  scores.add_all(forecaster);
  return score_result(scores, {forecaster.unpredicted().describe()});
}

BacktestResult backtest(const ExecutionSpace& space, const Table& table, const Formula& formula,
                        const FitOptions& options, const BacktestOptions& origins, const Ranks& ranks) {
  internal::Backtest job(space, Access::dataset_of(space, table), internal::Formula::parse(formula.text(), options),
                         options, origins, Access::communicator_of(ranks));
  job.run();
  const internal::Column values = job.take_results().read(0)["prediction"];
  const auto prediction = internal::allocate<internal::HostArray<double>>("prediction", table.rows());
  for (std::int64_t row = 0; row < table.rows(); ++row) prediction(row) = values.value(row);
  return {score_result(job.scores(), job.close()), prediction};
}

SearchResult search(const ExecutionSpace& space, const Table& table, const std::string& formula,
                    const FitOptions& options, const SearchOptions& choices, const Ranks& ranks) {
  const internal::Dataset dataset = Access::dataset_of(space, table);
  const internal::Communicator all = Access::communicator_of(ranks);
  std::string log;
  internal::Model best;
  internal::SearchRequest request{
      formula,
      options,
      choices.lists,
      choices.validate_from,
      choices.validate != nullptr ? Access::dataset_of(space, *choices.validate) : internal::Dataset(),
      [&](const std::string& lines) { log += lines; }};
  const Outcome outcome = internal::search(space, dataset, std::move(request), all, [&](internal::Model model) {
    best = gather_model(std::move(model), all);
    return outcome_of(best, {});
  });
  return {outcome, Access::publish(best), best.basis.formula().text, log};
}

}  // namespace tamarack
