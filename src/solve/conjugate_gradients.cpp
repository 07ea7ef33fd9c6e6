// A small residual does not prove a small error, so the stopping rule estimates the error itself. The iteration's own
// coefficients form a tridiagonal matrix whose eigenvalues approach those of M⁻¹A. The least of them turns rᵀM⁻¹r into
// a bound on the error's energy, and their ratio tells how much of the way is left after a step of a given size.
#include "solve/conjugate_gradients.hpp"

#include <cmath>

#include "core/lapack.hpp"
#include "solve/axis_product.hpp"

namespace tamarack::internal {
namespace {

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
    const Vector values = lapack::tridiagonal_eigenvalues(diagonal_, beside_);
    least_ = values.front();
    greatest_ = values.back();
    return least_ > 0 && is_met_so_far(energy, step);
  }

 private:
  [[nodiscard]] bool is_met_so_far(double energy, double step) const {
    const double rms_bound = std::sqrt(energy / least_) / root_weight_;
    const double remaining = step * std::max(1.0, std::sqrt(greatest_ / least_) / 2);
    return rms_bound <= allowed_ / 5 && (remaining <= allowed_ / 3 || rms_bound <= 1e-6 * allowed_);
  }

  double allowed_;
  double root_weight_;
  Vector diagonal_;
  Vector beside_;
  double carried_ = 0;
  double least_ = infinity;
  double greatest_ = 0;
};

}  // namespace

Iterated conjugate_gradients(const GroupSystem& system, const Preconditioner& preconditioner, const Vector& right,
                             double target_squares, double tolerance, Index most_iterations) {
  const double weight = system.moments().sums[0];
  const double root_mean_weight = std::sqrt(weight / static_cast<double>(system.rows()));
  const double right_norm = std::sqrt(dot(right, right));
  // A weak preconditioner can hide small eigenvalues for thousands of steps, so its residual must be tiny as well.
  const double allowed_residual = preconditioner.kind() == Preconditioning::automatic ? infinity : 1e-4 * tolerance;
  StoppingRule rule(tolerance * std::sqrt(target_squares / weight), weight);

  Iterated result{Vector(right.size())};
  Vector residual = right;
  Vector product(right.size());
  Vector direction = preconditioner.apply(residual);
  double energy = dot(residual, direction);
  // Rounding error, where y has no part that the terms can fit.
  const double nothing_left = preconditioner.kind() == Preconditioning::automatic ? 1e-28 * target_squares : 0;
  result.converged = std::fabs(energy) <= nothing_left;
  result.residual = result.converged ? 0 : 1;
  while (!result.converged && result.iterations < most_iterations) {
    const double reach = std::max(system.multiply(direction, product) / root_mean_weight,
                                  preconditioner.largest_grid_coefficient(direction));
    const double length = energy / dot(direction, product);
    ++result.iterations;
    if (!(length > 0 && length < infinity)) break;
    for (std::size_t i = 0; i < right.size(); ++i) {
      result.solution[i] += length * direction[i];
      residual[i] -= length * product[i];
    }
    const Vector correction = preconditioner.apply(residual);
    const double next_energy = std::fabs(dot(residual, correction));
    const double turn = next_energy / std::exchange(energy, next_energy);
    for (std::size_t i = 0; i < right.size(); ++i) direction[i] = correction[i] + turn * direction[i];
    rule.record(length, turn);
    result.residual = std::sqrt(dot(residual, residual)) / right_norm;
    result.converged =
        energy <= nothing_left || (result.residual <= allowed_residual && rule.is_met(energy, length * reach));
  }
  preconditioner.finish(result.solution);
  return result;
}

}  // namespace tamarack::internal
