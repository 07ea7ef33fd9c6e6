#include "fit/driver.hpp"

#include <tamarack/error.hpp>

#include "cluster/progress_reduction.hpp"
#include "fit/record.hpp"
#include "passes/group_statistics.hpp"
#include "smoothing/tuner.hpp"

namespace tamarack::internal {
namespace {

/// The work of a team's first rank, which alone solves. `solvers` are the first ranks of all teams.
class FitDriver {
 public:
  FitDriver(Model& model, FitMonitor& monitor, Communicator solvers)
      : model_(model), monitor_(monitor), criterion_{model.options.gamma}, solvers_(std::move(solvers)) {}

  [[nodiscard]] const Gcv& criterion() const { return criterion_; }

  /// Rows in Gram matrices count as work too, so that one large group shows progress.
  void listen(Index gram_rows) {
    gram_rows_ += gram_rows;
    monitor_.check();
    halted_ = progress_ && !progress_->beat(work());
    if (halted_) throw Error("another rank has failed");
  }

  /// `pending` are those of the `fitted` groups that no checkpoint had.
  void run(const SolveContext& context, const std::vector<Index>& fitted, const std::vector<Index>& pending) {
    const bool is_iterative = context.plan.solver != Solver::direct;
    std::unique_ptr<PenalisedSolver> solver;
    solvers_.collective_try([&] { solver = is_iterative ? iterative_solver(context) : dense_solver(context); });
    const auto total = static_cast<double>(solvers_.sum(rows_of(pending)));
    ap_ = stated_ap(model_.basis.formula(), model_.options);
    tunes_each_ = !context.tuned.empty() && !model_.options.pool;
    gram_share_ = context.tuned.empty() ? 0.9 : 0.5;
    if (!context.tuned.empty() && model_.options.pool && total > 0) {
      // Restored groups take part, and end with the penalties that they have.
      ap_ = solvers_.collective_make([&] { return Tuner(context, *solver, criterion_); })
                .tune_pooled(fitted, ap_, solvers_);
    }
    gram_rows_ = 0;
    progress_.emplace(solvers_, [this, total](double work) { monitor_.show(work / total); });
    try {
      const std::vector<Index> failed = solve(context, *solver, pending, is_iterative && context.plan.dense);
      solver.reset();
      if (!failed.empty()) solve(context, *dense_solver(context), failed, false);
    } catch (...) {
      progress_->finish(work(), true);
      // The rank that failed first has the message.
      if (halted_) return;
      throw;
    }
    progress_->finish(work(), false);
    is_complete_ = !progress_->has_failure();
  }

  /// Whether all ranks have solved all their groups.
  [[nodiscard]] bool is_complete() const { return is_complete_; }

 private:
  /// With `retries`, it returns the groups that failed, for another solver to try.
  std::vector<Index> solve(const SolveContext& context, PenalisedSolver& solver, const std::vector<Index>& groups,
                           bool retries) {
    Tuner tuner(context, solver, criterion_);
    Recorder recorder(context, criterion_, model_.fits);
    std::vector<Index> failed;
    tuner.for_batches(groups, ap_, [&](const std::vector<Index>& batch) {
      const Solutions solutions = !tunes_each_ || tuner.tune(batch)
                                      ? solver.solve(tuner.ap())
                                      : Solutions{upload(context.space, "outcomes",
                                                         std::vector(batch.size(), Solution{Status::not_converged}))};
      recorder.record(solver, batch, tuner.ap(), solutions);
      if (retries && model_.fits.status(batch[0]) != Status::ok) return failed.push_back(batch[0]);
      solved_rows_ += rows_of(batch);
      gram_rows_ = solved_rows_;
      monitor_.solved(model_, batch);
      listen(0);
    });
    return failed;
  }

  [[nodiscard]] Index rows_of(const std::vector<Index>& groups) const {
    Index rows = 0;
    for (const Index group : groups) rows += model_.fits.rows(group);
    return rows;
  }

  [[nodiscard]] double work() const {
    const auto solved = static_cast<double>(solved_rows_);
    return solved + std::max(0.0, static_cast<double>(gram_rows_) - solved) * gram_share_;
  }

  Model& model_;
  FitMonitor& monitor_;
  Gcv criterion_;
  Communicator solvers_;
  std::vector<double> ap_;  ///< by margin: stated or pooled, or else NaN
  bool tunes_each_ = false;
  std::optional<ProgressReduction> progress_;
  double gram_share_ = 0;  ///< of a group's work
  Index solved_rows_ = 0;
  Index gram_rows_ = 0;
  bool halted_ = false;
  bool is_complete_ = false;
};

}  // namespace

Plan plan_fit(const ExecutionSpace& space, const TrainingSet& training, const Basis& basis, const FitOptions& options,
              Index parameters) {
  const Index groups = std::ssize(training.statistics.dropped);
  const bool has_rows = training.blocks != nullptr;
  const double taken =
      (has_rows ? training.blocks->shard().bytes() : 0) + static_cast<double>(groups) * bytes_per_group(basis, options);
  return make_plan(basis,
                   {groups, training.rows_per_group, Workers(space).count(), training.memory, taken, parameters,
                    options.covariance, training.repeats || (options.pool && parameters > 0), has_rows},
                   options.solving);
}

void fit_groups(const ExecutionSpace& space, TrainingSet& training, Model& model, FitMonitor& monitor) {
  const Shard* shard = training.blocks != nullptr ? &training.blocks->shard() : nullptr;
  const Communicator ranks = shard != nullptr ? shard->ranks() : Communicator();
  const Communicator team = shard != nullptr ? shard->team() : Communicator();
  std::vector<PenaltyBlock> tuned = model.basis.penalty_blocks();
  std::erase_if(tuned, [&](const PenaltyBlock& block) {
    return model.options.ap || model.basis.formula().stated_ap[block.margin];
  });
  Plan plan;
  ranks.collective_try([&] {
    plan = plan_fit(space, training, model.basis, model.options, std::ssize(tuned));
    model.fits = start_fits(model, training.statistics);
  });
  if (shard != nullptr && !training.state) {
    ranks.collective_try([&] {
      learn_state(model.basis, *training.blocks, training.statistics, training.memory / 2, model.fits.state);
    });
    training.state = model.fits.state;
  }
  model.fits.state = training.state.value_or(model.fits.state);

  std::vector<Index> fitted = list_of({0, team.is_root() ? model.held.size() : 0});
  std::erase_if(fitted, [&](Index group) { return model.fits.status(group) != Status::ok; });
  std::vector<Index> pending = fitted;
  const bool all_solve = shard == nullptr || std::ssize(shard->teams()) == ranks.size();
  FitDriver driver(model, monitor, all_solve ? ranks : ranks.split(team.is_root() ? 0 : 1));
  Design design;
  std::unique_ptr<Passes> passes;
  ranks.collective_try([&] {
    design = Design::of(space, model.basis, model.fits.ranges, model.fits.state, training.statistics.totals);
    if (shard != nullptr)
      passes = std::make_unique<Passes>(space, *training.blocks, model.basis, design,
                                        [&](Index rows) { driver.listen(rows); });
    monitor.begin(model, training.checksum, pending);
  });
  HeldError error;
  if (team.is_root()) {
    const auto tolerance = [&](double rows, double edf) { return driver.criterion().edf_tolerance(rows, edf); };
    const SolveContext context{
        space,         model.basis, design, passes.get(), training.equations, training.statistics, model.fits.state,
        model.options, plan,        tuned,  monitor,      tolerance};
    error.attempt([&] { driver.run(context, fitted, pending); });
    if (passes) passes->dismiss();
  } else {
    Workers workers(space, plan.solver == Solver::direct ? plan.worker_memory : infinity);
    passes->serve(workers);
  }
  monitor.end(model, !team.is_root() || driver.is_complete());
  error.share(ranks);
  for_each_result([&](const ResultField& /*field*/,
                      const auto& view) { team.broadcast(view.data(), view.size() * sizeof(*view.data())); },
                  model.fits);
}

}  // namespace tamarack::internal
