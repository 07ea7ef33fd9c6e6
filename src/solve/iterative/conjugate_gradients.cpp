// A small residual does not prove a small error, so the stopping rule estimates the error itself. The iteration's own
// coefficients form a tridiagonal matrix whose eigenvalues approach those of M⁻¹A. The least of them turns rᵀM⁻¹r into
// a bound on the error's energy, and their ratio tells how much of the way is left after a step of a given size.
#include "solve/iterative/conjugate_gradients.hpp"

#include <cmath>

#include "core/lapack.hpp"

namespace tamarack::internal {
namespace {

/// Where the eigenvalues of M⁻¹A have been seen to lie.
struct Extremes {
  double least = infinity;
  double greatest = 0;
};

class StoppingRule {
 public:
  StoppingRule(double allowed_error, double weight) : allowed_(allowed_error), root_weight_(std::sqrt(weight)) {}

  void record(double length, double turn) {
    diagonal_.push_back(1 / length + carried_);
    beside_.push_back(std::sqrt(turn) / length);
    carried_ = turn / length;
  }

  /// `energy` is rᵀM⁻¹r, and `step` the largest change of a prediction in the last step.
  bool is_met(double energy, double step) {
    // The least eigenvalue only falls, so it is found again only when the old one would let the iteration stop.
    if (!is_met_so_far(energy, step)) return false;
    seen_ = extremes();
    return seen_.least > 0 && is_met_so_far(energy, step);
  }

  [[nodiscard]] Extremes extremes() const {
    const Vector values = lapack::tridiagonal_eigenvalues(diagonal_, beside_);
    return {std::min(values.front(), earlier_.least), std::max(values.back(), earlier_.greatest)};
  }

  /// A few steps from a good start see little of the spectrum, and would stop too soon by themselves.
  void go_on_from(Extremes earlier) { seen_ = earlier_ = earlier; }

 private:
  [[nodiscard]] bool is_met_so_far(double energy, double step) const {
    const double rms_bound = std::sqrt(energy / seen_.least) / root_weight_;
    const double remaining = step * std::max(1.0, std::sqrt(seen_.greatest / seen_.least) / 2);
    return rms_bound <= allowed_ / 5 && (remaining <= allowed_ / 3 || rms_bound <= 1e-6 * allowed_);
  }

  double allowed_;
  double root_weight_;
  Vector diagonal_;
  Vector beside_;
  double carried_ = 0;
  Extremes earlier_;
  Extremes seen_;
};

}  // namespace

Iterated conjugate_gradients(const MatrixFreeSystem& system, const Preconditioner& preconditioner,
                             const DeviceVector& right, double target_squares, double tolerance, Index most_iterations,
                             ResumeStore* resume_store, Index group) {
  constexpr auto stage = ResumeStore::Stage::iteration;
  Workers& workers = system.workers();
  const Index size = system.size();
  const double weight = system.moments().sums[0];
  const double root_mean_weight = std::sqrt(weight / static_cast<double>(system.rows()));
  const double right_norm = std::sqrt(dot(workers, right, right));
  // A weak preconditioner can hide small eigenvalues for thousands of steps, so its residual must be tiny as well.
  const double allowed_residual = preconditioner.kind() == Preconditioning::automatic ? infinity : 1e-4 * tolerance;
  StoppingRule rule(tolerance * std::sqrt(target_squares / weight), weight);

  Iterated result{zero_vector(workers, size)};
  const DeviceVector residual = copy_of(workers, right);
  const auto direction = allocate<DeviceVector>("direction", size);
  const auto product = allocate<DeviceVector>("product", size);
  const DeviceVector& correction = product;  // they are never needed together
  if (Unpacker earlier(resume_store != nullptr ? resume_store->recall(stage, group) : Bytes()); !earlier.at_end()) {
    result.iterations = earlier.get<Index>();
    rule.go_on_from(earlier.get<Extremes>());
    copy_to_device(workers.space(), earlier.get<Vector>().data(), size, result.solution.data());
    system.multiply(result.solution, product);
    combine_into(workers, size, -1, product.data(), 1, residual.data());
  }
  preconditioner.apply(residual, direction);
  double energy = dot(workers, residual, direction);
  // Rounding error, where y has no part that the terms can fit.
  const double nothing_left = preconditioner.kind() == Preconditioning::automatic ? 1e-28 * target_squares : 0;
  result.converged = std::fabs(energy) <= nothing_left;
  result.residual = result.converged ? 0 : 1;
  while (!result.converged && result.iterations < most_iterations) {
    const double reach = std::max(system.multiply(direction, product) / root_mean_weight,
                                  preconditioner.largest_grid_coefficient(direction));
    const double length = energy / dot(workers, direction, product);
    ++result.iterations;
    if (!(length > 0 && length < infinity)) break;
    combine_into(workers, size, length, direction.data(), 1, result.solution.data());
    combine_into(workers, size, -length, product.data(), 1, residual.data());
    preconditioner.apply(residual, correction);
    const double next_energy = std::fabs(dot(workers, residual, correction));
    const double turn = next_energy / std::exchange(energy, next_energy);
    combine_into(workers, size, 1, correction.data(), turn, direction.data());
    rule.record(length, turn);
    result.residual = std::sqrt(dot(workers, residual, residual)) / right_norm;
    result.converged =
        energy <= nothing_left || (result.residual <= allowed_residual && rule.is_met(energy, length * reach));
    if (resume_store == nullptr || result.converged || !resume_store->is_due()) continue;
    resume_store->keep(
        stage, group,
        pack(result.iterations, rule.extremes(), download(workers.space(), result.solution.data(), size)));
  }
  preconditioner.finish(result.solution);
  return result;
}

}  // namespace tamarack::internal
