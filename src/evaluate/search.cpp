#include "evaluate/search.hpp"

#include <map>

#include <fmt/format.h>

#include "core/text.hpp"
#include "evaluate/candidates.hpp"
#include "evaluate/validation.hpp"
#include "model/status_counts.hpp"

namespace tamarack::internal {
namespace {

/// A candidate for each list of inputs that those near a start have. Throws the first one's error if none is a formula.
std::vector<Formula> examples_of(const Candidates& candidates, const FitOptions& options) {
  std::vector<Formula> examples;
  std::exception_ptr first_error;
  for (const Choice& start : candidates.starts()) {
    for (int name = 0; name < candidates.names(); ++name) {
      Choice choice = start;
      for (choice[name] = 0; choice[name] < candidates.values(name); ++choice[name]) {
        try {
          const Formula own = Formula::parse(candidates.formula(choice), options);
          check_options(own, options);
          const auto alike = std::ranges::find(examples, own.inputs, &Formula::inputs);
          if (alike == examples.end()) {
            examples.push_back(own);
          } else if (measures_correlation(own, options)) {
            *alike = own;  // it asks more of the shard
          }
        } catch (const UsageError&) {
          if (!first_error) first_error = std::current_exception();
        }
      }
    }
  }
  if (examples.empty()) std::rethrow_exception(first_error);
  return examples;
}

/// What suits `example` and all the others.
ShardRequest shard_to_search(const Formula& example, const std::vector<Formula>& examples, const FitOptions& options) {
  ShardRequest wanted = shard_to_fit(example, options);
  wanted.data.columns.clear();
  for (const Formula& own : examples) {
    std::ranges::copy(columns_to_fit(own, options), std::back_inserter(wanted.data.columns));
    if (measures_correlation(own, options)) wanted.cuts = Cuts::by_time;
    wanted.joins_series = wanted.joins_series || reads_across_groups(own, options);
  }
  return wanted;
}

/// Leaves the rows for which the candidates all have their inputs, and returns how many others there are. `trained` has
/// the training rows, if those are in another table.
Index share_rows(const ExecutionSpace& space, const std::vector<Formula>& examples, const FitOptions& options,
                 const Shard* trained, Validation& validation) {
  if (examples.size() == 1 || options.rules == 1) return 0;
  std::vector<Validation::Subset> subsets;
  for (const Formula& formula : examples) {
    try {
      const bool needs_tail = trained != nullptr && formula.reads_history();
      const Table tail = needs_tail ? Trainer(space, *trained, formula, options).history() : Table();
      subsets.push_back(validation.rows_with_inputs(space, formula, tail));
    } catch (const Error&) {
      continue;  // its trial gives the reason
    }
  }
  return validation.narrow(std::move(subsets));
}

/// Coordinate descent from three starts. It fits no candidate twice, and keeps the best model.
class Search {
 public:
  Search(const ExecutionSpace& space, const SearchRequest& request, const Candidates& candidates, const Shard& shard,
         RowSelector training, const Validation& validation, ResumableJob& job)
      : space_(space),
        request_(request),
        candidates_(candidates),
        shard_(shard),
        training_(std::move(training)),
        validation_(validation),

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
    request_.log(fmt::format("best of {}: {} with {} {:.8g}\n{}\n", counted(std::ssize(trials_), "trial"),
                             candidates_.describe(best_->choice), loss_name(*best_->model),
                             trials_[best_->choice].loss.error, printable(candidates_.formula(best_->choice))));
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
      latest_ = {choice, std::make_shared<Trainer>(space_, shard_, formula, request_.options, training_, true)};
    }
    return *latest_.trainer;
  }

  [[nodiscard]] Formula formula_of(const Choice& choice) const {
    return Formula::parse(candidates_.formula(choice), request_.options);
  }

  Model fit(const Choice& choice, const Formula& formula) {
    return job_.fit(trainer_for(choice, formula), formula, checksum(formula.text));
  }

  static std::string loss_name(const Model& model) {
    return model.basis.formula().family.reweights() ? "deviance" : "RMSE";
  }

  Loss loss_of(const Choice& choice) {
    if (const auto known = trials_.find(choice); known != trials_.end()) return known->second.loss;
    std::optional<Model> model;
    const bool is_new = !restored_.contains(choice);
    const Trial trial = trials_[choice] = is_new ? try_out(choice, model) : restored_[choice];
    if (std::isfinite(trial.loss.error) && (!best_ || trial.loss < trials_[best_->choice].loss))
      best_ = {choice, std::move(model)};
    request_.log(fmt::format("trial {}: {}  {}\n", trials_.size(), candidates_.describe(choice), trial.result));
    if (is_new) job_.finish_step([&] { return progress(); });
    return trial.loss;
  }

  Trial try_out(const Choice& choice, std::optional<Model>& model) {
    try {
      const Formula formula = formula_of(choice);
      const bool reuses = trainer_for(choice, formula).has_grams();
      const Index failed = StatusCounts(model.emplace(fit(choice, formula)), shard_.ranks()).failed();
      const Loss loss = validation_.loss_of(space_, *model);
      std::string result = std::isfinite(loss.error) ? fmt::format("{} {:.8g}", loss_name(*model), loss.error)
                                                     : "failed: no " + loss_name(*model);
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

  ExecutionSpace space_;
  const SearchRequest& request_;
  const Candidates& candidates_;
  const Shard& shard_;
  RowSelector training_;
  const Validation& validation_;

  ResumableJob& job_;

  std::map<Choice, Trial> trials_;
  std::map<Choice, Trial> restored_;
  Prepared latest_;
  Prepared leader_;  ///< of the point that the descent stands on
  std::optional<Best> best_;
  std::exception_ptr first_error_;
};

}  // namespace

Outcome search(const ExecutionSpace& space, const Dataset& dataset, SearchRequest request, const Communicator& ranks,
               const std::function<Outcome(Model)>& deliver) {
  const FitOptions& options = request.options;
  const bool by_time = !request.validate;
  if (by_time == request.validate_from.empty())
    throw UsageError("search needs either --validate-from TIME or --validate DATA");
  if (by_time && options.time.empty()) throw UsageError("--validate-from needs --time");
  check_span(options.time, request.validate_from, "");
  const Candidates candidates(request.formula, request.lists);
  const std::vector<Formula> examples = examples_of(candidates, options);
  const Formula& example =
      *std::ranges::max_element(examples, {}, [](const Formula& own) { return own.reads_history(); });
  ShardRequest wanted = shard_to_search(example, examples, options);
  wanted.data.tables = by_time ? 1 : 2;
  if (by_time) wanted.data.columns.push_back({options.time, ColumnRequest::Use::times});
  const Shard shard(dataset, wanted, ranks);

  RowSelector training;
  RowSelector validating;
  std::optional<Shard> apart;
  if (by_time) {
    training = rows_between(shard.time_encoding(), options.from, request.validate_from);
    validating = rows_between(shard.time_encoding(), request.validate_from, options.until);
    if (count_rows(shard, training) == 0) throw Error("no row is before " + in_quotes(request.validate_from));
  } else {
    // The span of time is the training table's alone.
    const bool reads_time = std::ranges::count(names_of(input_columns(example, options.time)), options.time) > 0;
    for (ColumnRequest& own : wanted.data.columns)
      own.optional = own.name == options.weights || (own.name == options.time && !reads_time);
    for (ColumnRequest& own : wanted.data.columns) own.blanks = shard.blanks_in(own.name);
    wanted.trained_units = trained_units(shard, example);
    wanted.trained_offsets = trained_offsets(shard, example, options);
    wanted.keys = &shard.keys();
    wanted.teams = shard.teams();
    apart.emplace(request.validate, wanted, ranks);
  }
  Validation validation(apart ? *apart : shard, validating, example.target, options.weights);
  const Index unshared = share_rows(space, examples, options, apart ? &shard : nullptr, validation);
  ResumableJob job(std::move(request.checkpoint), request.formula, options, pack(request.lists, request.validate_from),
                   apart ? std::vector<const Shard*>{&shard, &*apart} : std::vector{&shard});
  Search descent(space, request, candidates, shard, training, validation, job);
  const Model best = descent.run();
  Outcome outcome;
  job.checkpoint().make_room_for([&] { outcome = deliver(best); }, ranks);
  job.close(descent.restored(), "trial", outcome);
  if (const Index strays = apart ? apart->strays().without_key + apart->strays().unknown_group : 0; strays > 0) {
    outcome.notes.push_back(counted(strays, "validation row") + " not used: a missing or unknown group");
  }
  if (unshared > 0)
    outcome.notes.push_back(counted(unshared, "validation row") + " not used: a candidate lacks an input");
  return outcome;
}

}  // namespace tamarack::internal
