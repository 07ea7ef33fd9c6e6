#include "model/solve_groups.hpp"

#include <tamarack/error.hpp>

#include "cluster/pulse.hpp"
#include "model/pool.hpp"

namespace tamarack::internal {
namespace {

/// The work of a team's first rank. `solvers` are those of all teams.
class Lead {
 public:
  Lead(const Job& job, Model& model, FitMonitor& monitor, Communicator solvers)
      : job_(job), model_(model), monitor_(monitor), solvers_(std::move(solvers)) {}

  /// Rows in Gram matrices count as work too, so that one large group shows progress.
  void listen(Index gram_rows) {
    gram_rows_ += gram_rows;
    monitor_.check();
    halted_ = pulse_ && !pulse_->beat(work());
    if (halted_) throw Error("another rank has failed");
  }

  void run(Passes& passes, const std::vector<Index>& fitted, const std::vector<Index>& pending) {
    const bool pooled = !job_.knobs.empty() && model_.options.pool;
    const bool iterative = job_.plan.solver != Solver::direct;
    const Training training{job_.space, model_.basis, passes.design(), &passes, model_.options,
                            job_.plan,  job_.knobs,   job_.kept,       monitor_};
    std::unique_ptr<Route> route;
    solvers_.together(
        [&] { route = iterative ? iterative_route(training, model_.fits) : dense_route(training, model_.fits); });
    const auto total = static_cast<double>(solvers_.sum(rows_of(pending)));
    if (pooled && total > 0) {
      // Restored groups take part, and end with the penalties that they have.
      tune_pooled(training, *route, fitted, model_.fits, solvers_);
    }
    gram_rows_ = 0;
    pulse_.emplace(solvers_, [&](double work) { monitor_.show(work / total); });
    try {
      const bool tune = !job_.knobs.empty() && !pooled;
      std::vector<Index> retried;
      route->solve(pending, tune, [&](const std::vector<Index>& groups) {
        const bool retries = iterative && job_.plan.dense && model_.fits.status(groups[0]) != Status::ok;
        retries ? retried.push_back(groups[0]) : finish(groups);
      });
      route.reset();
      if (!retried.empty())
        dense_route(training, model_.fits)->solve(retried, tune, [&](const auto& groups) { finish(groups); });
    } catch (...) {
      pulse_->finish(work(), true);
      // The rank that failed first has the message.
      if (halted_) return;
      throw;
    }
    complete_ = true;
    pulse_->finish(work(), false);
  }

  /// Whether all ranks have solved all their groups.
  [[nodiscard]] bool is_complete() const { return complete_ && pulse_ && !pulse_->has_failure(); }

 private:
  [[nodiscard]] Index rows_of(const std::vector<Index>& groups) const {
    Index rows = 0;
    for (const Index group : groups) rows += model_.fits.rows(group);
    return rows;
  }

  [[nodiscard]] double work() const {
    const auto solved = static_cast<double>(solved_rows_);
    return solved + std::max(0.0, static_cast<double>(gram_rows_) - solved) * (job_.knobs.empty() ? 0.9 : 0.5);
  }

  void finish(const std::vector<Index>& groups) {
    solved_rows_ += rows_of(groups);
    gram_rows_ = solved_rows_;
    monitor_.solved(model_, groups);
    listen(0);
  }

  const Job& job_;
  Model& model_;
  FitMonitor& monitor_;
  Communicator solvers_;
  std::optional<Pulse> pulse_;
  Index solved_rows_ = 0;
  Index gram_rows_ = 0;
  bool halted_ = false;
  bool complete_ = false;
};

}  // namespace

void solve_groups(const Job& job, Model& model, FitMonitor& monitor) {
  const Shard& shard = job.blocks.shard();
  const Communicator& ranks = shard.ranks();
  const bool leads = shard.team().is_root();
  const std::vector<Index> fitted = leads ? groups_to_solve(model.fits) : std::vector<Index>();
  std::vector<Index> pending = fitted;
  Lead lead(job, model, monitor, std::ssize(shard.teams()) == ranks.size() ? ranks : ranks.split(leads ? 0 : 1));
  std::unique_ptr<Passes> passes;
  ranks.together([&] {
    const Design design{Layout(job.space, model.basis),
                        {},
                        on_device(job.space, model.fits.ranges),
                        on_device(job.space, model.fits.state),
                        on_device(job.space, job.survey.totals)};
    passes =
        std::make_unique<Passes>(job.space, job.blocks, model.basis, design, [&](Index rows) { lead.listen(rows); });
    monitor.begin(model, job.checksum, pending);
  });
  HeldError error;
  if (leads) {
    error.attempt([&] { lead.run(*passes, fitted, pending); });
    passes->dismiss();
  } else {
    Workers workers(job.space, job.plan.solver == Solver::direct ? job.plan.worker_memory : infinity);
    passes->serve(workers);
  }
  monitor.end(model, !leads || lead.is_complete());
  error.share(ranks);
}

}  // namespace tamarack::internal
