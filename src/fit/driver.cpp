#include "fit/driver.hpp"

#include <tamarack/error.hpp>

#include "cluster/progress_reduction.hpp"
#include "fit/irls.hpp"
#include "fit/penalties.hpp"
#include "fit/record.hpp"
#include "fit/residual_checks.hpp"
#include "fit/size_classes.hpp"
#include "model/all_levels.hpp"
#include "passes/group_statistics.hpp"
#include "smoothing/tuner.hpp"
#include "solve/dense/wide_category.hpp"

namespace tamarack::internal {
namespace {

/// The work on one size class of a team's first rank, which alone solves. `solvers` are the first ranks of all teams.
class FitDriver {
 public:
  FitDriver(Model& model, const SizeClass& size_class, FitMonitor& monitor, Communicator solvers, bool advises)
      : model_(model), class_(size_class), monitor_(monitor), advises_(advises), solvers_(std::move(solvers)) {}

  /// Rows in Gram matrices count as work too, so that one large group shows progress.
  void listen(Index gram_rows) {
    gram_rows_ += gram_rows;
    monitor_.check();
    halted_ = progress_ && !progress_->beat(work());
    if (halted_) throw Error("another rank has failed");
  }

  /// `pending` are those of the `fitted` groups that no checkpoint had. Those with fewer than `enough_rows` tune more.
  void run(SolveContext context, const std::vector<Index>& fitted, std::vector<Index> pending, Index enough_rows) {
    own_rows_ = rows_of(pending);
    const auto total = static_cast<double>(solvers_.sum(own_rows_));
    std::vector<Index> with_few_rows = pending;
    std::erase_if(with_few_rows, [&](Index group) { return model_.fits.rows(group) >= enough_rows; });
    std::erase_if(pending, [&](Index group) { return model_.fits.rows(group) < enough_rows; });
    std::unique_ptr<PenalisedSolver> solver;
    Tuning tuning = solvers_.collective_make([&] {
      fits_ = is_narrower() ? narrower_fits(model_, class_.basis, pending) : model_.fits;
      solver = planned_solver(context);
      if (context.basis.formula().family.reweights()) irls_.emplace(context);
      return Tuning(context);
    });
    gram_share_ = context.tuned.empty() ? 0.9 : 0.5;
    if (irls_) gram_share_ = 0.1;
    // Restored groups take part, and end with the penalties that they have.
    if (!context.tuned.empty() && model_.options.pool && total > 0) {
      Tuner tuner = solvers_.collective_make([&] { return Tuner(context, *solver, tuning); });
      irls_ ? Irls(context, *solver, tuner, tuning, *irls_, monitor_).pool(fitted, solvers_)
            : tuner.pool(fitted, solvers_);
    }
    gram_rows_ = 0;
    progress_.emplace(solvers_,
                      [this, total](double work) { monitor_.show(class_.share_before + class_.share * work / total); });
    try {
      solve_or_retry(context, std::move(solver), std::move(tuning), pending);
      context.tuned = tuned_blocks(class_.basis, model_.options, true);
      if (!with_few_rows.empty()) solve_or_retry(context, planned_solver(context), Tuning(context), with_few_rows);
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
  [[nodiscard]] bool is_narrower() const { return class_.basis.size() < model_.basis.size(); }

  static std::unique_ptr<PenalisedSolver> planned_solver(const SolveContext& context) {
    return context.plan.solver == Solver::direct ? dense_solver(context) : iterative_solver(context);
  }

  void solve_or_retry(const SolveContext& context, std::unique_ptr<PenalisedSolver> solver, Tuning tuning,
                      const std::vector<Index>& groups) {
    const bool retries = context.plan.solver != Solver::direct && context.plan.dense;
    const std::vector<Index> failed = solve(context, *solver, tuning, groups, retries);
    solver.reset();
    if (!failed.empty()) solve(context, *dense_solver(context), tuning, failed, false);
  }

  /// With `retries`, it returns the groups that failed, for another solver to try.
  std::vector<Index> solve(const SolveContext& context, PenalisedSolver& solver, Tuning& tuning,
                           const std::vector<Index>& groups, bool retries) {
    Tuner tuner(context, solver, tuning);
    Recorder recorder(context, fits_);
    std::vector<Index> failed;
    std::optional<Irls> irls;
    if (irls_) irls.emplace(context, solver, tuner, tuning, *irls_, monitor_).begin(groups);
    tuner.for_batches(groups, [&](const std::vector<Index>& batch) {
      if (irls) {
        irls->fit(batch, recorder, fits_);
      } else {
        recorder.record(solver, batch, tuner, tuner.fit(batch));
        check_residuals(context, batch, advises_, fits_);
      }
      if (retries && model_.fits.status(batch[0]) != Status::ok) return failed.push_back(batch[0]);
      if (is_narrower()) widen_fits(class_.basis, fits_, batch, model_);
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
    // Each step of IRLS reads the rows again.
    const double reread = std::max(0.0, static_cast<double>(gram_rows_) - solved) * gram_share_;
    return solved + std::min(reread, 0.9 * (static_cast<double>(own_rows_) - solved));
  }

  Model& model_;
  const SizeClass& class_;
  HostFits fits_;  ///< the model's, but with the class's columns
  FitMonitor& monitor_;
  bool advises_;
  std::optional<IrlsGroups> irls_;  ///< if the family reweights

  Communicator solvers_;
  std::optional<ProgressReduction> progress_;
  double gram_share_ = 0;  ///< of a group's work
  Index own_rows_ = 0;
  Index solved_rows_ = 0;
  Index gram_rows_ = 0;
  bool halted_ = false;
  bool is_complete_ = false;
};

/// What every size class of a fit needs.
struct FitRun {
  const ExecutionSpace& space;
  TrainingSet& training;
  Model& model;
  FitMonitor& monitor;
  Communicator ranks{};
  Communicator team{};
  Communicator solvers{};
  Index enough_rows = 0;  ///< see `rows_for_free_lines`
  bool all_have_few = false;
  bool is_one_class = true;
  std::vector<Index> fitted{};
  std::vector<Index> pending{};
};

Plan plan_class(const ExecutionSpace& space, const TrainingSet& training, const Basis& model_basis,
                const SizeClass& size_class, const FitOptions& options, Index parameters) {
  const Basis& basis = size_class.basis;
  const auto all_groups = static_cast<double>(training.statistics.dropped.size());
  const auto groups = static_cast<double>(size_class.groups.size());
  const bool has_rows = training.blocks != nullptr;
  const bool reweights = basis.formula().family.reweights();
  // IRLS has its iterates on the host and on the device, and may send them all at once.
  const double irls_bytes =
      reweights ? 3 * 8 * static_cast<double>(Iterate::length(basis.size())) + sizeof(IrlsState) : 0;
  const double own_bytes = basis.size() < model_basis.size() ? bytes_per_group(basis, options) : 0;
  const bool repeats = (training.repeats && !reweights) || (options.pool && parameters > 0);
  const JobSize job{.groups = std::ssize(size_class.groups),
                    .rows_per_group = size_class.rows_per_group,
                    .workers = Workers(space).count(),
                    .memory = training.memory,
                    .taken = (has_rows ? training.blocks->shard().bytes() : 0) +
                             all_groups * (bytes_per_group(model_basis, options) + own_bytes) + groups * irls_bytes,
                    .parameters = parameters,
                    .covariance = options.covariance,
                    .repeats = repeats && size_class.share == 1,
                    .has_rows = has_rows,
                    .eliminated = find_wide_category(basis, options).value_or(PenaltyBlock{}).columns,
                    .criterion = options.criterion,
                    .dual = size_class.dual};
  return make_plan(basis, job, options.solving);
}

std::vector<Index> those_in(const SizeClass& size_class, const std::vector<Index>& groups) {
  std::vector<Index> both;
  std::ranges::set_intersection(size_class.groups, groups, std::back_inserter(both));
  return both;
}

/// False on a rank that solves, if any rank has an error.
bool fit_class(const FitRun& job, const SizeClass& size_class, const Plan& plan, HeldError& error) {
  TrainingSet& training = job.training;
  Model& model = job.model;
  const Basis& basis = size_class.basis;
  FitDriver driver(model, size_class, job.monitor, job.solvers, !training.repeats && !basis.formula().scale);
  const bool reweights = basis.formula().family.reweights();
  Design design;
  std::unique_ptr<Passes> passes;
  job.ranks.collective_try([&] {
    design = Design::of(job.space, basis, model.fits.ranges, model.fits.state, training.statistics.totals);
    if (reweights)
      design.iterates = allocate<Matrix<double>>("iterates", model.held.size(), Iterate::length(basis.size()));
    if (training.blocks != nullptr)
      passes = std::make_unique<Passes>(job.space, *training.blocks, basis, design,
                                        [&](Index rows) { driver.listen(rows); });
    if (passes && plan.solver != Solver::direct) passes->keep_tree_cells(plan.iterative.most_cell_rows);
  });
  if (!job.team.is_root()) {
    Workers workers(job.space, plan.solver == Solver::direct ? plan.worker_memory : infinity);
    passes->serve(workers);
    return true;
  }
  KeepsNothing within_steps(job.monitor);
  // Those of one step, or of one class among several, serve no other fit.
  NormalEquations unshared;
  const auto tolerance = [&](double rows, double edf) { return Gcv(model.options).edf_tolerance(rows, edf); };
  const SolveContext context{job.space,
                             basis,
                             design,
                             passes.get(),
                             job.is_one_class && !reweights ? training.equations : unshared,
                             training.statistics,
                             model.fits.state,
                             model.fits.ap,
                             model.options,
                             plan,
                             tuned_blocks(basis, model.options, job.all_have_few),
                             reweights ? static_cast<ResumeStore&>(within_steps) : job.monitor,
                             tolerance};
  error.attempt([&] {
    driver.run(context, those_in(size_class, job.fitted), those_in(size_class, job.pending), job.enough_rows);
  });
  if (passes) passes->dismiss();
  return driver.is_complete();
}

}  // namespace

Plan plan_fit(const ExecutionSpace& space, const TrainingSet& training, const Basis& basis, const FitOptions& options,
              Index parameters) {
  return plan_class(space, training, basis, class_of_all(training, basis), options, parameters);
}

void fit_groups(const ExecutionSpace& space, TrainingSet& training, Model& model, FitMonitor& monitor) {
  const Shard* shard = training.blocks != nullptr ? &training.blocks->shard() : nullptr;
  const Communicator ranks = shard != nullptr ? shard->ranks() : Communicator();
  const Communicator team = shard != nullptr ? shard->team() : Communicator();
  FitRun job{space, training, model, monitor, ranks, team};
  ranks.collective_try([&] { job.enough_rows = rows_for_free_lines(model.basis.full(), model.options); });
  // A pool has one set of smoothing parameters, which its mean size decides.
  job.all_have_few = model.options.pool && training.rows_per_group < static_cast<double>(job.enough_rows);
  if (model.options.pool) job.enough_rows = 0;
  const HostArray<GroupTotals>& totals = training.statistics.totals;
  const auto has_few = [&](const GroupTotals& own) { return own.rows > 0 && own.rows < job.enough_rows; };
  const bool any_has_few = ranks.sum(std::count_if(totals.data(), totals.data() + totals.size(), has_few)) > 0;
  const std::vector<SizeClass> classes = size_classes(training, model.basis, model.options);
  job.is_one_class = classes.size() == 1;
  std::vector<Plan> plans;
  ranks.collective_try([&] {
    const Index parameters = std::ssize(tuned_blocks(model.basis, model.options, job.all_have_few || any_has_few));
    for (const SizeClass& own : classes)
      plans.push_back(plan_class(space, training, model.basis, own, model.options, parameters));
    model.fits = start_fits(model, training.statistics);
  });
  if (shard != nullptr && !training.state) {
    ranks.collective_try([&] {
      learn_state(model.basis, *training.blocks, training.statistics, training.memory / 2, model.fits.state);
      list_own_levels(model.basis, training.own_levels, model.fits.state);
    });
    training.state = model.fits.state;
  }
  model.fits.state = training.state.value_or(model.fits.state);

  job.fitted = list_of({0, team.is_root() ? model.held.size() : 0});
  std::erase_if(job.fitted, [&](Index group) { return model.fits.status(group) != Status::ok; });
  job.pending = job.fitted;
  const bool all_solve = shard == nullptr || std::ssize(shard->teams()) == ranks.size();
  job.solvers = all_solve ? ranks : ranks.split(team.is_root() ? 0 : 1);
  ranks.collective_try([&] { monitor.begin(model, training.checksum, job.pending); });
  HeldError error;
  bool is_complete = true;
  for (std::size_t i = 0; is_complete && i < classes.size(); ++i) {
    is_complete = fit_class(job, classes[i], plans[i], error);
    if (i + 1 < classes.size()) is_complete = ranks.sum(is_complete ? 0 : 1) == 0;
  }
  monitor.end(model, is_complete);
  error.share(ranks);
  for_each_result([&](const ResultField& /*field*/,
                      const auto& view) { team.broadcast(view.data(), view.size() * sizeof(*view.data())); },
                  model.fits);
}

}  // namespace tamarack::internal
