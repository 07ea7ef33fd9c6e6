// The calls that learn from a table.
#include <nanobind/stl/string.h>

#include "api/python/core/calls.hpp"
#include "checkpoint/progress_line.hpp"
#include "evaluate/backtest.hpp"
#include "evaluate/combination.hpp"
#include "evaluate/search.hpp"
#include "model/option_schema.hpp"
#include "model/status_counts.hpp"

namespace tamarack::internal::python {
namespace {

/// Shows a fit's progress and stops it on request. Long sums go in the program's steps, so that it hears of that soon.
class Watcher : public FitMonitor {
 public:
  explicit Watcher(bool shows_progress) : line_(shows_progress) {}

  void show(double share) override { line_.show(share); }
  void end(const Model& /*model*/, bool /*complete*/) override { line_.end(); }
  [[nodiscard]] double interval() const override { return FitJob().checkpoint_seconds; }
  void check() override {
    if (StopRequest::is_raised()) throw StopRequest::error();
  }

 private:
  ProgressLine line_;
};

/// A `Request` of tamarack/_fitting.py.
struct Fitting {
  explicit Fitting(nb::handle request)
      : table(request.attr("feed")),
        ranks(ranks_from_python(request.attr("communicator"))),
        job{.data = "",
            .formula = from_python(request.attr("formula")),
            .output = "",
            .options = options_from_python(request.attr("options")),
            .shows_progress = nb::cast<bool>(request.attr("progress")),
            .text = table.text()},
        layout(take_layout(job)) {}

  [[nodiscard]] Dataset dataset() { return table.dataset(layout, job.options); }
  [[nodiscard]] Formula formula() const { return Formula::parse(job.formula, job.options); }

  /// Every rank gets the whole model.
  [[nodiscard]] BoundModel publish(Model model, const Communicator& all) const {
    model = gather_model(std::move(model), all);
    all.collective_try([&] { table.describe_in(model, layout); });
    return {Access::publish(std::move(model))};
  }

  GivenTable table;
  Ranks ranks;
  FitJob job;
  FileLayout layout;
};

BoundModel fit_table(nb::handle request) {
  Fitting fitting(request);
  Outcome outcome;
  BoundModel model = in_engine([&] {
    const Communicator ranks = Access::communicator_of(fitting.ranks);
    Watcher monitor(fitting.job.shows_progress && ranks.is_root());
    Model own = fit(ExecutionSpace(), fitting.dataset(), fitting.formula(), fitting.job.options, ranks, monitor);
    outcome = fitting.table.with_notes(outcome_of(own, ranks));
    return fitting.publish(std::move(own), ranks);
  });
  tell(outcome);
  return model;
}

nb::tuple search_table(nb::handle request, nb::handle lists, const std::string& validate_from, nb::handle validate) {
  Fitting fitting(request);
  std::optional<GivenTable> other;
  if (!validate.is_none()) other.emplace(validate);
  const std::vector<std::string> values = list_from_python(lists);
  std::string log;
  std::optional<BoundModel> best;
  tell(in_engine([&] {
    const Communicator ranks = Access::communicator_of(fitting.ranks);
    const FitJob& job = fitting.job;
    SearchRequest wanted{job.formula,
                         job.options,
                         values,
                         validate_from,
                         other ? other->dataset(fitting.layout, job.options) : Dataset(),
                         [&](const std::string& lines) { log += lines; }};
    const Outcome outcome = search(ExecutionSpace(), fitting.dataset(), std::move(wanted), ranks, [&](Model model) {
      Outcome own = outcome_of(model, ranks);
      best = fitting.publish(std::move(model), ranks);
      return own;
    });
    return fitting.table.with_notes(other ? other->with_notes(outcome) : outcome);
  }));
  return nb::make_tuple(best.value(), to_python(log));  // NOLINT(bugprone-unchecked-optional-access): or search threw
}

nb::dict backtest_table(nb::handle request, nb::handle given, nb::handle scores_folder) {
  Fitting fitting(request);
  const PredictOptions bounds = predict_options_from_python(given);
  const BacktestOptions steps{from_python(given["every"]),
                              from_python(given["window"]),
                              nb::cast<bool>(given["one_step"]),
                              from_python(given["gap"]),
                              bounds.interval,
                              bounds.quantiles};
  const std::string folder = from_python(scores_folder);
  Table forecasts;
  tell(in_engine([&] {
    const Communicator ranks = Access::communicator_of(fitting.ranks);
    const FitJob& job = fitting.job;
    Backtest backtest(ExecutionSpace(), fitting.dataset(), fitting.formula(), job.options, steps, ranks);
    backtest.run({}, job.shows_progress && ranks.is_root());
    Source source = backtest.shard().source();
    source.add_derived("origin", job.options.time, [&](const Table& rows) { return backtest.origins().of_rows(rows); });
    const RowResults results = backtest.take_results();
    ranks.collective_try([&] {
      forecasts = table_of(results, backtest.shard(), source, {"origin"}, backtest.names(), fitting.table);
      write_score_files({backtest.scores(), &backtest.leads(), {}}, folder);
    });
    return fitting.table.with_notes(backtest.close());
  }));
  return to_python(forecasts);
}

/// The request's formula is the target alone.
nb::dict combine_table(nb::handle request, nb::handle experts) {
  GivenTable table(request.attr("feed"));
  FitOptions stated = options_from_python(request.attr("options"));
  const std::string target = from_python(request.attr("formula"));
  const FileLayout layout{table.text(), FileLayout::take_time_parts(stated.time), target};
  const CombineOptions options{target,         list_from_python(experts), stated.time,    stated.group,
                               stated.horizon, stated.time_zone,          stated.missing, stated.solving.memory};
  Table mixed;
  tell(in_engine([&, ranks = ranks_from_python(request.attr("communicator"))] {
    check_ranges(stated);
    const Combination combination(ExecutionSpace(), table.dataset(layout, stated), options,
                                  Access::communicator_of(ranks));
    Outcome outcome;
    const Shard& shard = combination.shard();
    mixed = table_of(combination.run(outcome), shard, shard.source(), {}, combination.names(), table);
    return table.with_notes(outcome);
  }));
  return to_python(mixed);
}

}  // namespace

void bind_fitting(nb::module_& module) {
  module.def("fit", fit_table);
  module.def("search", search_table, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("backtest", backtest_table);
  module.def("combine", combine_table);
}

}  // namespace tamarack::internal::python
