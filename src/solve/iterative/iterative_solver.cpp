#include <cmath>
#include <numeric>

#include <tamarack/error.hpp>

#include "solve/iterative/estimator.hpp"
#include "solve/solver.hpp"

namespace tamarack::internal {
namespace {

Status obstacle(const MatrixFreeSystem& system) {
  const GroupDesign::Moments& moments = system.moments();
  if (!std::isfinite(std::accumulate(moments.diagonal.begin(), moments.diagonal.end(), moments.target_squares))) {
    return Status::overflow;
  }
  return system.is_too_stiff() ? Status::too_stiff : Status::ok;
}

class IterativeSolver : public PenalisedSolver {
 public:
  // The segments of a pass bound the workers' memory.
  explicit IterativeSolver(const SolveContext& context)
      : context_(context),
        settings_(context.options.solving),
        workers_(context.space),
        spectra_(context.basis, context.statistics.ranges, context.state, context.plan.iterative.largest_spectrum) {
    if (context.plan.solver != Solver::banded) return;
    // A banded factor is a direct solve. Its few iterations refine it to that standard.
    settings_.preconditioner = Preconditioning::automatic;
    settings_.tolerance = 1e-7;
  }

  [[nodiscard]] Solver kind() const override { return context_.plan.solver; }
  [[nodiscard]] Index largest_batch() const override { return 1; }

  void load(const std::vector<Index>& groups) override {
    group_ = groups[0];
    design_.reset();
    design_ = std::make_unique<GroupDesign>(workers_, *context_.passes, group_, context_.plan.iterative.spare_segments,
                                            context_.plan.iterative.keeps_stencils);
    moments_ = design_->moments();
    if (context_.options.criterion == Criterion::reml && !context_.tuned.empty())
      eigenbasis_ = {context_.design.layout, spectra_.build(context_.space, groups),
                     context_.plan.iterative.largest_spectrum, context_.plan.iterative.most_probes};
  }

  void find_brackets(const Matrix<Bracket>& brackets) override {
    const auto found = estimate_brackets(system_at(Vector(margins(), missing)), context_.tuned);
    copy_to_device(context_.space, found.data(), std::ssize(found), brackets.data());
  }

  bool differentiate(const Matrix<double>& ap, const Array<Index>& /*members*/,
                     const Matrix<double>& sensitivities) override {
    const MatrixFreeSystem system = system_at(download(context_.space, ap.data(), margins()));
    const bool can_solve = obstacle(system) == Status::ok && moments_.target_squares != 0;
    Vector numbers(sensitivities.extent(1), can_solve ? 0 : missing);
    if (can_solve) {
      const Preconditioner preconditioner(system, context_.plan.iterative, settings_.preconditioner);
      const Sensitivity fit(static_cast<int>(context_.tuned.size()), numbers.data());
      Estimator estimator(system, preconditioner, settings_);
      const bool converged = context_.options.criterion == Criterion::gcv
                                 ? estimator.differentiate_gcv(context_.tuned, fit)
                                 : estimator.differentiate_reml(context_.tuned, eigenbasis_, fit);
      if (!converged) return false;
    }
    copy_to_device(context_.space, numbers.data(), std::ssize(numbers), sensitivities.data());
    return true;
  }

  Solutions solve(const Matrix<double>& ap) override {
    const ExecutionSpace& space = context_.space;
    const MatrixFreeSystem system = system_at(download(space, ap.data(), margins()));
    Solution outcome{obstacle(system)};
    Vector term_edf(system.terms().size(), missing);
    coefficients_ = outcome.status == Status::ok ? iterate(system, outcome, term_edf) : DeviceVector();
    Vector means = moments_.sums;
    for (double& mean : means) mean /= moments_.sums[0];
    means_ = upload(space, "column_means", means);
    term_edf_ = upload(space, "term_edf", term_edf);
    const auto as_row = [](const DeviceVector& v) { return Matrix<double>(v.data(), 1, v.size()); };
    return {upload(space, "outcomes", &outcome, 1), as_row(coefficients_), as_row(means_), as_row(term_edf_)};
  }

  void write_covariances(const Array<double>& /*spreads*/, const Matrix<double>& /*covariances*/,
                         const Matrix<double>& /*unfixed*/) override {
    throw Error("an iterative solve has no covariance");
  }

 private:
  [[nodiscard]] Index margins() const { return std::ssize(context_.basis.penalty_blocks()); }

  [[nodiscard]] MatrixFreeSystem system_at(const Vector& ap) const {
    return {context_.basis,
            *design_,
            moments_,
            {row_of(context_.statistics.ranges, group_), row_of(context_.state, group_), ap.data(),
             context_.statistics.totals(group_).rows, context_.options.jitter}};
  }

  /// The edf costs many more solves, so only a tuned fit has it.
  DeviceVector iterate(const MatrixFreeSystem& system, Solution& outcome, Vector& term_edf) const {
    const Preconditioner preconditioner(system, context_.plan.iterative, settings_.preconditioner);
    const Iterated result =
        conjugate_gradients(system, preconditioner, system.right(), moments_.target_squares, settings_.tolerance,
                            settings_.max_iterations, &context_.resume_store, group_);
    outcome = {result.converged ? Status::ok : Status::not_converged, result.iterations, result.residual};
    outcome.weight_sum = moments_.sums[0];
    outcome.target_squares = moments_.target_squares;
    if (Vector measured; result.converged && !context_.tuned.empty() &&
                         Estimator(system, preconditioner, settings_).measure_edf(context_.edf_tolerance, measured)) {
      term_edf = measured;
      outcome.edf = std::accumulate(measured.begin(), measured.end(), 1.0);  // with the intercept's
      outcome.rss = design_->residual_squares(result.solution);
    }
    return result.solution;
  }

  const SolveContext& context_;
  SolverSettings settings_;
  Workers workers_;
  SpectraBuilder spectra_;
  Eigenbasis eigenbasis_;
  Index group_ = 0;
  std::unique_ptr<GroupDesign> design_;
  GroupDesign::Moments moments_{};
  // What the last Solutions point to.
  DeviceVector coefficients_;
  DeviceVector means_;
  DeviceVector term_edf_;
};

}  // namespace

std::unique_ptr<PenalisedSolver> iterative_solver(const SolveContext& context) {
  return std::make_unique<IterativeSolver>(context);
}

}  // namespace tamarack::internal
