#include <cmath>
#include <map>

#include <fmt/format.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "io/root_output.hpp"
#include "model/fit.hpp"
#include "model/predict.hpp"
#include "table/time.hpp"
#include "workflow/candidates.hpp"
#include "workflow/data_file.hpp"
#include "workflow/jobs.hpp"
#include "workflow/model_file.hpp"
#include "workflow/tally.hpp"
#include "workflow/validation.hpp"

namespace tamarack::internal {
namespace {

/// What any candidate may read, and one of the formulas. Throws the first candidate's error if none near a start is a
/// formula.
std::vector<ColumnRequest> columns_to_search(const Candidates& candidates, const SearchJob& job, Formula& formula) {
  std::vector<ColumnRequest> requests;
  std::exception_ptr first_error;
  for (const Choice& start : candidates.starts()) {
    for (int name = 0; name < candidates.names(); ++name) {
      Choice choice = start;
      for (choice[name] = 0; choice[name] < candidates.values(name); ++choice[name]) {
        try {
          formula = Formula::parse(candidates.formula(choice));
          check_options(formula, job.fit.options);

          std::ranges::copy(columns_to_fit(formula, job.fit.options), std::back_inserter(requests));
        } catch (const UsageError&) {
          if (!first_error) first_error = std::current_exception();
        }
      }
    }
  }
  if (requests.empty()) std::rethrow_exception(first_error);
  return requests;
}

/// Coordinate descent from three starts. It fits no candidate twice, and keeps the best model.
class Search {
 public:
  Search(const Candidates& candidates, const FitOptions& options, const Shard& shard, RowSelector training,
         const Validation& validation, const RootOutput& log)
      : candidates_(candidates),
        options_(options),
        shard_(shard),
        training_(std::move(training)),
        validation_(validation),
        log_(log) {}

  Model run() {
    for (const Choice& start : candidates_.starts()) descend(start);
    if (!best_) {
      if (first_error_) std::rethrow_exception(first_error_);
      throw Error("no candidate predicts any validation row: their groups, levels or inputs are unknown or missing");
    }
    log_.write_text(fmt::format("best of {}: {} with RMSE {:.8g}\n{}\n", counted(std::ssize(losses_), "trial"),
                                candidates_.describe(best_->choice), losses_[best_->choice].rmse,
                                printable(candidates_.formula(best_->choice))));
    return std::move(best_->model);
  }

 private:
  struct Best {
    Choice choice;
    Model model;
  };

  struct Prepared {
    Choice choice;
    std::shared_ptr<Trainer> trainer;
  };

  void descend(Choice current) {
    loss_of(current);
    leader_ = latest_;
    for (int name = 0, unchanged = 0; unchanged < candidates_.names(); name = (name + 1) % candidates_.names()) {
      ++unchanged;
      Choice choice = current;
      for (choice[name] = 0; choice[name] < candidates_.values(name); ++choice[name]) {
        if (!(loss_of(choice) < losses_[current])) continue;
        current = choice;
        leader_ = latest_;
        unchanged = 1;
      }
    }
  }

  Trainer& trainer_for(const Choice& choice, const Formula& formula) {
    const auto suits = [&](const Prepared& own) { return own.trainer && candidates_.share_design(own.choice, choice); };
    if (suits(leader_)) latest_ = leader_;
    if (!suits(latest_)) {
      latest_ = {};
      latest_ = {choice, std::make_shared<Trainer>(ExecutionSpace(), shard_, formula, options_, training_, true)};
    }
    return *latest_.trainer;
  }

  Loss loss_of(const Choice& choice) {
    const auto [entry, is_new] = losses_.try_emplace(choice);
    if (!is_new) return entry->second;
    std::string result;
    try {
      result = try_out(choice, entry->second);
    } catch (const Error& error) {
      if (!first_error_) first_error_ = std::current_exception();
      const std::string message = error.what();
      result = "failed: " + message.substr(0, message.find('\n'));
    }
    log_.write_text(fmt::format("trial {}: {}  {}\n", losses_.size(), candidates_.describe(choice), result));
    return entry->second;
  }

  std::string try_out(const Choice& choice, Loss& loss) {
    const Formula formula = Formula::parse(candidates_.formula(choice));
    Trainer& trainer = trainer_for(choice, formula);
    const bool reuses = trainer.has_grams();
    Model model = trainer.fit(formula);
    const Index failed = Tally(model, shard_.ranks()).failed();
    loss = validation_.loss_of(model);
    std::string result = std::isfinite(loss.rmse) ? fmt::format("RMSE {:.8g}", loss.rmse) : "failed: no RMSE";
    if (failed > 0) result += ", " + counted(failed, "group") + " failed";
    if (loss.unpredicted > 0) result += ", " + counted(loss.unpredicted, "row") + " not predicted";
    if (std::isfinite(loss.rmse) && (!best_ || loss < losses_[best_->choice])) best_ = {choice, std::move(model)};
    return result + (reuses ? "  (same Gram matrices)" : "");
  }

  const Candidates& candidates_;
  const FitOptions& options_;
  const Shard& shard_;
  RowSelector training_;
  const Validation& validation_;
  const RootOutput& log_;

  std::map<Choice, Loss> losses_;
  Prepared latest_;
  Prepared leader_;  ///< of the point that the descent stands on
  std::optional<Best> best_;
  std::exception_ptr first_error_;
};

}  // namespace

Outcome run_job(const SearchJob& job, const Communicator& ranks) {
  FitOptions options = job.fit.options;
  if (job.validate.empty() == job.validate_from.empty()) {
    throw UsageError("search needs either --validate-from TIME or --validate DATA");
  }
  if (job.validate.empty() && options.time.empty()) throw UsageError("--validate-from needs --time");
  check_span(options.time, job.validate_from, "");
  const Candidates candidates(job.fit.formula, job.lists);
  Formula example;
  std::vector<ColumnRequest> requests = columns_to_search(candidates, job, example);
  const DataFile data(job.fit.data);
  const DataFile other(job.validate.empty() ? job.fit.data : job.validate);
  const RootOutput output(job.fit.output, {data.path(), other.path()}, ranks);
  const RootOutput log(job.prints_trials ? std::string(standard_stream) : "/dev/null", {}, ranks);

  const bool by_time = job.validate.empty();
  if (by_time) requests.push_back({options.time, ColumnRequest::Use::times});
  const RowBudget budget{memory_budget(options.solving.memory, ranks) / (by_time ? 1 : 2), derived_row_bytes(example)};
  const OpenData table = data.open({with_keys(requests, options), options.time, job.fit.text, budget}, ranks);
  options = table.with_grid_keys(options);
  ShardRequest request = shard_to_fit(example, options, requests);
  const Shard shard(table.source, request, ranks);
  RowSelector training;
  RowSelector validating;
  std::optional<Shard> apart;
  if (by_time) {
    training = rows_between(shard.clocks(), options.from, job.validate_from);
    validating = rows_between(shard.clocks(), job.validate_from, options.until);
    if (count_rows(shard, training) == 0) throw Error("no row is before " + in_quotes(job.validate_from));
  } else {
    // The span of time is the training table's alone.
    const bool reads_time =
        std::ranges::count(names_of(with_keys(input_columns(example, options.time), options)), options.time) > 0;
    for (ColumnRequest& own : requests)
      own.optional = own.name == options.weights || (own.name == options.time && !reads_time);
    request.trained_units = trained_units(shard, example);
    request.keys = &shard.keys();
    request.teams = shard.teams();
    apart.emplace(other.open({with_keys(requests, options), options.time, job.fit.text, budget}, ranks).source, request,
                  ranks);
  }
  const Validation validation(apart ? *apart : shard, validating, example.target, options.weights);
  Outcome outcome = save_fit(Search(candidates, options, shard, training, validation, log).run(), job.fit.text, output);
  if (const Index strays = apart ? apart->strays().without_key + apart->strays().unknown_group : 0; strays > 0) {
    outcome.notes.push_back(counted(strays, "validation row") + " not used: a missing or unknown group");
  }
  return outcome;
}

}  // namespace tamarack::internal
