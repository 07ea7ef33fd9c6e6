#include <cmath>
#include <numeric>

#include "model/routes.hpp"
#include "tune/estimate.hpp"
#include "tune/host_descent.hpp"

namespace tamarack::internal {
namespace {

/// A banded factor is a direct solve. Its few iterations refine it to that standard.
constexpr double direct_tolerance = 1e-7;

SolverSettings settings_for(const Training& training) {
  SolverSettings settings = training.options.solving;
  if (training.plan.solver == Solver::banded) {
    settings.preconditioner = Preconditioning::automatic;
    settings.tolerance = direct_tolerance;
  }
  return settings;
}

Status obstacle(const GroupSystem& system) {
  const GroupDesign::Moments& moments = system.moments();
  if (!std::isfinite(std::accumulate(moments.diagonal.begin(), moments.diagonal.end(), moments.target_squares))) {
    return Status::overflow;
  }
  return system.is_too_stiff() ? Status::too_stiff : Status::ok;
}

/// One group, at whatever `ap` the fits hold for it.
class GroupSolver {
 public:
  GroupSolver(const Training& training, Workers& workers, HostFits& fits, Index group, const GroupTotals& totals)
      : training_(training),
        settings_(settings_for(training)),
        fits_(fits),
        group_(group),
        totals_(totals),
        design_(workers, *training.passes, group, training.plan.iterative.spare_segments),
        moments_(design_.moments()) {}

  [[nodiscard]] std::vector<Bracket> brackets() const { return estimate_brackets(system(), training_.knobs); }

  /// False if a solve did not converge.
  [[nodiscard]] bool score(const Score& score) const {
    const GroupSystem system = this->system();
    score.value() = missing;
    if (obstacle(system) != Status::ok || moments_.target_squares == 0) return true;
    const Preconditioner preconditioner(system, training_.plan.iterative, settings_.preconditioner);
    const bool converged = estimator(system, preconditioner).score(training_.knobs, score);
    if (!converged) score.value() = missing;
    return converged;
  }

  [[nodiscard]] bool tune() const {
    constexpr auto stage = Milestones::Stage::estimated_tuning;
    Milestones& milestones = training_.milestones;
    Unpacker earlier(milestones.recall(stage, group_));
    const bool is_new = earlier.at_end();
    HostDescent descent = is_new ? HostDescent(brackets()) : HostDescent(earlier);
    if (is_new) descent.view().start(affords_two_starts(static_cast<double>(totals_.rows)));
    Vector numbers(Score::length(descent.size()));
    const Score found(descent.size(), numbers.data());
    while (true) {
      for (int j = 0; j < descent.size(); ++j) fits_.ap(group_, training_.knobs[j].margin) = descent.view().ap(j);
      if (descent.is_finished()) return true;
      if (!score(found)) return false;
      descent.view().advance(found);
      if (milestones.is_due()) milestones.keep(stage, group_, descent.packed());
    }
  }

  [[nodiscard]] Status solve() const {
    const GroupSystem system = this->system();
    if (const Status status = obstacle(system); status != Status::ok) return status;
    const Preconditioner preconditioner(system, training_.plan.iterative, settings_.preconditioner);
    const Iterated result =
        conjugate_gradients(system, preconditioner, system.right(), moments_.target_squares, settings_.tolerance,
                            settings_.max_iterations, &training_.milestones, group_);
    fits_.iterations(group_) = result.iterations;
    fits_.residual(group_) = result.residual;
    if (!result.converged) return Status::not_converged;

    if (Estimator::Freedom freedom; !training_.knobs.empty() && estimator(system, preconditioner).measure(freedom)) {
      std::ranges::copy(freedom.by_term, row_of(fits_.term_edf, group_));
      fits_.record_quality(group_, totals_.scale * std::sqrt(design_.residual_squares(result.solution)), freedom.edf,
                           training_.options.gamma);
    }
    return record(system, download(training_.space, result.solution.data(), system.size()));
  }

 private:
  [[nodiscard]] GroupSystem system() const {
    return {training_.basis,
            design_,
            moments_,
            {row_of(fits_.ranges, group_), row_of(fits_.state, group_), row_of(fits_.ap, group_), totals_.rows,
             training_.options.jitter}};
  }

  [[nodiscard]] Estimator estimator(const GroupSystem& system, const Preconditioner& preconditioner) const {
    return {system, preconditioner, settings_, training_.options.gamma};
  }

  [[nodiscard]] Status record(const GroupSystem& system, Vector coefficients) const {
    for (double& coefficient : coefficients) coefficient *= totals_.scale;
    coefficients[0] += totals_.centre;
    if (!std::ranges::all_of(coefficients, is_finite)) return Status::overflow;
    std::ranges::copy(coefficients, row_of(fits_.coefficients, group_));
    for (Index term = 0; term < std::ssize(system.terms()); ++term) {
      const Span columns = system.terms()[term].columns;
      fits_.term_means(group_, term) =
          std::inner_product(coefficients.begin() + columns.begin, coefficients.begin() + columns.end,
                             moments_.sums.begin() + columns.begin, 0.0) /
          moments_.sums[0];
    }
    fits_.mean_weight(group_) = moments_.sums[0] / static_cast<double>(totals_.rows);
    return Status::ok;
  }

  const Training& training_;
  SolverSettings settings_;
  HostFits& fits_;
  Index group_;
  GroupTotals totals_;
  GroupDesign design_;
  GroupDesign::Moments moments_;
};

class IterativeRoute : public Route {
 public:
  IterativeRoute(const Training& training, HostFits& fits)
      : training_(training),
        fits_(fits),
        workers_(training.space),  // the segments bound its memory
        totals_(on_host(training.space, training.design.totals)) {}

  void visit_brackets(const std::vector<Index>& groups, const BracketVisitor& visit) override {
    for (const Index group : groups) visit(group, solver(group).brackets().data());
  }

  void visit_scores(const std::vector<Index>& groups, const ScoreVisitor& visit) override {
    const auto knobs = static_cast<int>(training_.knobs.size());
    Vector numbers(Score::length(knobs));
    const Score score(knobs, numbers.data());
    for (const Index group : groups) {
      if (solver(group).score(score)) visit(group, score);
    }
  }

  void solve(const std::vector<Index>& groups, bool tune, const Done& done) override {
    for (const Index group : groups) {
      const GroupSolver own = solver(group);
      fits_.solver(group) = training_.plan.solver;
      fits_.status(group) = tune && !own.tune() ? Status::not_converged : own.solve();
      done({group});
    }
  }

 private:
  GroupSolver solver(Index group) { return {training_, workers_, fits_, group, totals_(group)}; }

  const Training& training_;
  HostFits& fits_;
  Workers workers_;
  HostArray<GroupTotals> totals_;
};

}  // namespace

std::unique_ptr<Route> iterative_route(const Training& training, HostFits& fits) {
  return std::make_unique<IterativeRoute>(training, fits);
}

}  // namespace tamarack::internal
