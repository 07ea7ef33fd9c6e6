#include "solve/dense/shapes.hpp"

#include "solve/dense/shape_program.hpp"

namespace tamarack::internal {
namespace {

struct HoldTask : ShapeProgram::Batch {
  Matrix<double> fixed;
  Array<int> fixed_counts;

  KOKKOS_FUNCTION void operator()(const Worker& worker, const ShapeProgram::Scratch& scratch, Index member) const {
    const DenseSystem system = systems[member];
    SolveState progress = system.progress;
    if (progress.status != Status::ok || progress.is_shaped) return;
    const int size = system.size;
    double* start = row_of(starts, member);
    worker.lanes(size, [&](int i) { start[i] = system.solution[i]; });
    ShapeProgram program(worker, *this, scratch, member);
    const bool is_solved = program.solve();
    const double* move = scratch.move;
    double* product = scratch.other;
    progress.is_shaped = true;
    const double distance = worker.sum(size, [&](int i) {
      const double change = start[i] - system.solution[i] + move[i];
      return change * change;
    });
    if (distance > 0) {
      program.multiply_gram(move, product);
      const double rise =
          worker.sum(size, [&](int i) { return move[i] * (product[i] - 2 * system.penalty[i] * system.solution[i]); });
      progress.rss = greater(0.0, progress.rss + rise);
      worker.lanes(size, [&](int i) { system.solution[i] = start[i] + move[i]; });
      // The move rests on the Gram matrix alone, whose rounding reaches the fitted values as in a solve with no rows.
      const bool is_sure = 1e-15 * math::sqrt(distance * progress.trace) <= 1e-6 * math::sqrt(system.target_squares());
      if (!progress.may_damp && (progress.inexact_factor || !is_sure)) progress.status = Status::unsettled;
    }
    for (int k = 0; k < program.active().count; ++k) {
      system.solve_upper(worker, program.active().direction(k), scratch.move);
      program.multiply_gram(move, product);
      worker.lanes(size, [&](int i) { system.freedom[i] -= move[i] * product[i]; });
      progress.edf -= worker.sum(size, [=](int i) { return move[i] * product[i]; });
      if (fixed.size() > 0)
        systems.to_coefficients(worker, member, move, row_of(fixed, member) + Index{k} * size, scratch.spare);
    }
    worker.once([&, count = program.active().count] { fixed_counts(member) = count; });
    if (!is_solved) progress.status = Status::unsettled;
    worker.once([&] { system.progress = progress; });
  }
};

/// The covariance is L⁻ᵀ(I - QQᵀ)L⁻¹, for the part of Q that lies in w.
struct NarrowTask : WithoutScratch {
  DenseBatch systems;
  Matrix<double> fixed;
  Array<int> fixed_counts;
  Array<double> spreads;
  Matrix<double> covariances;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index member) const {
    if (systems[member].progress.status != Status::ok) return;
    const int size = systems.layout.size;
    const double spread = spreads(member);
    double* out = row_of(covariances, systems.groups(member));
    for (Index k = 0; k < fixed_counts(member); ++k) {
      worker.grid(size, size, [=, own = row_of(fixed, member) + k * size](int i, int j) {
        out[Index{i} * size + j] -= (spread * own[i]) * (spread * own[j]);
      });
    }
  }
};

}  // namespace

Shapes::Shapes(const ExecutionSpace& space, const Basis& basis, Matrix<double> state, Index most_members,
               bool keeps_directions)
    : state_(std::move(state)) {
  std::vector<Inequality> list;
  for (const PenaltyBlock& block : basis.penalty_blocks()) {
    const Margin& margin = basis.formula().margins[block.margin];
    for (int i = 0; margin.has_shape() && i < block.columns; ++i) {
      if (block.entry_of(i) + std::get<Spline>(margin.effect).constraint.order < block.size)
        list.push_back({block.margin, block.first_column + i});
    }
  }
  if (list.empty()) return;
  inequalities_ = upload(space, "inequalities", list);
  starts_ = allocate<Matrix<double>>("unshaped_solutions", most_members, basis.size());
  const Index directions = keeps_directions ? std::min<Index>(basis.size(), std::ssize(list)) : 0;
  fixed_ = allocate<Matrix<double>>("fixed_directions", most_members, directions * basis.size());
  fixed_counts_ = allocate<Array<int>>("fixed_counts", most_members);
}

void Shapes::hold(Workers& workers, const DenseBatch& systems) const {
  if (inequalities_.size() == 0) return;
  workers.run("hold_shapes", static_cast<Index>(systems.groups.size()),
              HoldTask{{systems, inequalities_, state_, starts_}, fixed_, fixed_counts_});
}

void Shapes::narrow_covariances(Workers& workers, const DenseBatch& systems, const Array<double>& spreads,
                                const Matrix<double>& covariances) const {
  if (inequalities_.size() == 0) return;
  workers.run("narrow_covariances", static_cast<Index>(systems.groups.size()),
              NarrowTask{{}, systems, fixed_, fixed_counts_, spreads, covariances});
}

}  // namespace tamarack::internal
