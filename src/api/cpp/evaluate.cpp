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

Column internal::published(const Column& column) {
  const auto values = allocate<HostArray<double>>("result", column.size());
  for (Index row = 0; row < column.size(); ++row) values(row) = column.value(row);
  return values;
}

ScoreResult score(const ExecutionSpace& space, const Model& model, const Table& table, const std::string& from,
                  const std::string& until, const PredictOptions& options) {
  const internal::Model& own = Access::model_of(model);
  auto wanted = internal::ForecastOptions::of(options);
  const internal::Shard shard(Access::dataset_of(space, table), shard_to_predict(own, wanted, true, from, until), {});
  wanted.selector = rows_between(shard.time_encoding(), from, until);
  internal::Forecaster forecaster(space, own, shard, wanted);
  forecaster.look_ahead();
  internal::Scores scores(shard, own.basis.formula(), forecaster.columns());
  scores.add_all(forecaster);
  return score_result(scores, {forecaster.unpredicted().describe()});
}

BacktestResult backtest(const ExecutionSpace& space, const Table& table, const Formula& formula,
                        const FitOptions& options, const BacktestOptions& origins, const Ranks& ranks) {
  internal::Backtest job(space, Access::dataset_of(space, table), internal::Formula::parse(formula.text(), options),
                         options, origins, Access::communicator_of(ranks));
  job.run();
  const internal::Table found = job.take_results().read(0);
  const internal::ResultColumns& columns = job.scores().columns();
  BacktestResult result{score_result(job.scores(), job.close()), published(found["prediction"])};
  for (std::size_t i = 0; i < columns.levels.size(); ++i) {
    const Column bound = published(found[columns.names[columns.bounds + i]]);
    if (columns.has_interval && i < 2) {
      (i == 0 ? result.lower : result.upper) = bound;
    } else {
      result.quantiles.push_back(bound);
    }
  }
  result.leads = job.leads().all();
  return result;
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
