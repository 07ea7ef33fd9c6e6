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
#include "workflow/long_job.hpp"
#include "workflow/model_file.hpp"
#include "workflow/tally.hpp"
#include "workflow/validation.hpp"

namespace tamarack::internal {
namespace {

/// What any candidate may read, and one of the formulas: one that reads history, if any does. Throws the first
/// candidate's error if none near a start is a formula.
std::vector<ColumnRequest> columns_to_search(const Candidates& candidates, const SearchJob& job, Formula& formula) {
  std::vector<ColumnRequest> requests;
  std::exception_ptr first_error;
  for (const Choice& start : candidates.starts()) {
    for (int name = 0; name < candidates.names(); ++name) {
      Choice choice = start;
      for (choice[name] = 0; choice[name] < candidates.values(name); ++choice[name]) {
        try {
          const Formula own = Formula::parse(candidates.formula(choice));
          check_options(own, job.fit.options);
          if (!formula.reads_history()) formula = own;
          std::ranges::copy(columns_to_fit(own, job.fit.options), std::back_inserter(requests));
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
         const Validation& validation, const RootOutput& log, LongJob& job)
      : candidates_(candidates),
        options_(options),
        shard_(shard),
        training_(std::move(training)),
        validation_(validation),
        log_(log),
        job_(job) {
    for (Unpacker earlier(job.recall()); !earlier.at_end();) {
      Trial& trial = restored_[earlier.get<Choice>()];
      trial = {earlier.get<Loss>(), earlier.get<std::string>()};
    }
  }

  [[nodiscard]] Index restored() const { return std::ssize(restored_); }

  Model run() {
    for (const Choice& start : candidates_.starts()) descend(start);
    if (!best_) {
      if (first_error_) std::rethrow_exception(first_error_);
      throw Error("no candidate predicts any validation row: their groups, levels or inputs are unknown or missing");
    }
    if (!best_->model) best_->model = fit(best_->choice, formula_of(best_->choice));
    job_.finish_steps([&] { return progress(); });
    log_.write_text(fmt::format("best of {}: {} with RMSE {:.8g}\n{}\n", counted(std::ssize(trials_), "trial"),
                                candidates_.describe(best_->choice), trials_[best_->choice].loss.rmse,
                                printable(candidates_.formula(best_->choice))));
    return std::move(*best_->model);
  }

 private:
  struct Trial {
    Loss loss;
    std::string result;    ///< for the log
    bool is_final = true;  ///< not after an error, which more memory may mend
  };

  struct Best {
    Choice choice;
    std::optional<Model> model;  ///< none if its trial was restored
  };

  struct Prepared {
    Choice choice;
    std::shared_ptr<Trainer> trainer;
  };

  [[nodiscard]] Bytes progress() const {
    std::map<Choice, Trial> all = trials_;
    all.insert(restored_.begin(), restored_.end());
    Packer packer;
    for (const auto& [choice, trial] : all) {
      if (!trial.is_final) continue;
      packer.put(choice);
      packer.put(trial.loss);
      packer.put(trial.result);
    }
    return std::move(packer).finish();
  }

  void descend(Choice current) {
    loss_of(current);
    leader_ = latest_;
    for (int name = 0, unchanged = 0; unchanged < candidates_.names(); name = (name + 1) % candidates_.names()) {
      ++unchanged;
      Choice choice = current;
      for (choice[name] = 0; choice[name] < candidates_.values(name); ++choice[name]) {
        if (!(loss_of(choice) < trials_[current].loss)) continue;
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

  [[nodiscard]] Formula formula_of(const Choice& choice) const { return Formula::parse(candidates_.formula(choice)); }

  Model fit(const Choice& choice, const Formula& formula) {
    return job_.fit(trainer_for(choice, formula), formula, checksum(formula.text));
  }

  Loss loss_of(const Choice& choice) {
    if (const auto known = trials_.find(choice); known != trials_.end()) return known->second.loss;
    std::optional<Model> model;
    const bool is_new = !restored_.contains(choice);
    const Trial trial = trials_[choice] = is_new ? try_out(choice, model) : restored_[choice];
    if (std::isfinite(trial.loss.rmse) && (!best_ || trial.loss < trials_[best_->choice].loss))
      best_ = {choice, std::move(model)};
    log_.write_text(fmt::format("trial {}: {}  {}\n", trials_.size(), candidates_.describe(choice), trial.result));
    if (is_new) job_.finish_step([&] { return progress(); });
    return trial.loss;
  }

  Trial try_out(const Choice& choice, std::optional<Model>& model) {
    try {
      const Formula formula = formula_of(choice);
      const bool reuses = trainer_for(choice, formula).has_grams();
      const Index failed = Tally(model.emplace(fit(choice, formula)), shard_.ranks()).failed();
      const Loss loss = validation_.loss_of(*model);
      std::string result = std::isfinite(loss.rmse) ? fmt::format("RMSE {:.8g}", loss.rmse) : "failed: no RMSE";
      if (failed > 0) result += ", " + counted(failed, "group") + " failed";
      if (loss.unpredicted > 0) result += ", " + counted(loss.unpredicted, "row") + " not predicted";
      return {loss, result + (reuses ? "  (same Gram matrices)" : "")};
    } catch (const Error& error) {
      if (job_.is_stopping()) job_.stop([&] { return progress(); });
      if (!first_error_) first_error_ = std::current_exception();
      const std::string message = error.what();
      return {{}, "failed: " + message.substr(0, message.find('\n')), false};
    }
  }

  const Candidates& candidates_;
  const FitOptions& options_;
  const Shard& shard_;
  RowSelector training_;
  const Validation& validation_;
  const RootOutput& log_;

  LongJob& job_;

  std::map<Choice, Trial> trials_;
  std::map<Choice, Trial> restored_;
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
  LongJob long_job(job.fit, options, pack(job.lists, job.validate_from),
                   apart ? std::vector<const Shard*>{&shard, &*apart} : std::vector{&shard});
  Search search(candidates, options, shard, training, validation, log, long_job);
  Outcome outcome = save_fit(search.run(), job.fit.text, output);
  long_job.close(search.restored(), "trial", outcome);
  if (const Index strays = apart ? apart->strays().without_key + apart->strays().unknown_group : 0; strays > 0) {
    outcome.notes.push_back(counted(strays, "validation row") + " not used: a missing or unknown group");
  }
  return outcome;
}

}  // namespace tamarack::internal
