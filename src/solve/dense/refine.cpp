// Forming the Gram matrix squares the condition number. Residuals taken from the rows themselves win those digits back.
// One correction nearly always does. Where it does not, conjugate gradients take over, with the factor as their
// preconditioner, and a group is `ok` only once a whole run of them leaves it where it was.
#include "solve/dense/null_space.hpp"
#include "solve/dense/steps.hpp"

namespace tamarack::internal {
namespace {

using Stage = SolveState::Stage;

/// What refinement keeps for a member, beside its DenseSystem.
struct Search {
  static constexpr int vector_count = 3;
  double* residual;
  double* direction;
  double* start;  ///< the solution before this run of conjugate gradients

  KOKKOS_FUNCTION Search(const Matrix<double>& searches, Index member, Index side)
      : residual(row_of(searches, member)), direction(residual + side), start(direction + side) {}
};

struct RefineTask {
  DenseBatch systems;
  Array<Index> members;
  Matrix<double> searches;
  Matrix<double> exchange;  ///< by item: the vectors for a pass over the rows, or what it gave

  KOKKOS_FUNCTION double* scratch(Arena& arena) const { return arena.take<double>(Index{2} * systems.side()); }
};

struct ProposeTask : RefineTask {
  KOKKOS_FUNCTION void operator()(const Worker& worker, double* spare, Index item) const {
    const Index member = members(item);
    const DenseSystem system = systems[member];
    const bool checking = system.progress.stage == Stage::check;
    double* vector = row_of(exchange, item);
    systems.to_coefficients(
        worker, member, checking ? system.solution : Search(searches, member, system.side).direction, vector, spare);
    worker.once([&] { vector[system.size] = checking ? 1 : 0; });
  }
};

struct AdvanceTask : RefineTask {
  static constexpr double negligible = 1e-9;
  static constexpr double small = 1e-7;
  static constexpr double tolerance = 1e-6;
  /// A solution this many times y cancels so heavily in Φθ that a small residual proves nothing.
  static constexpr double largest_solution = 1e7;
  static constexpr int most_rounds = 4;
  static constexpr int most_steps = 30;

  KOKKOS_FUNCTION void operator()(const Worker& worker, double* spare, Index item) const {
    const Index member = members(item);
    const DenseSystem system = systems[member];
    const Search search(searches, member, system.side);
    SolveState progress = system.progress;
    const bool checking = progress.stage == Stage::check;
    double* product = row_of(exchange, item);
    const double* vector = checking ? system.solution : search.direction;
    if (checking) progress.rss = product[system.size];
    systems.spectra.rotate(worker, systems.layout, member, false, product, 1, spare);
    worker.each(system.size, [&](int i) {
      product[i] = system.scale[i] * product[i] - system.penalty[i] * vector[i] - system.tied(i, vector);
    });
    checking ? check(worker, system, search, product, spare, progress)
             : step(worker, system, search, product, spare, progress);
    ++progress.passes;
    worker.once([&] { system.progress = progress; });
  }

  [[nodiscard]] KOKKOS_FUNCTION static double largest(const Worker& worker, const DenseSystem& system) {
    return worker.max(system.size, [&](int i) { return math::fabs(system.solution[i]); });
  }

  /// The size of a change, relative to y or to the solution if that is larger.
  template <class Change>
  [[nodiscard]] KOKKOS_FUNCTION static double relative(const Worker& worker, const DenseSystem& system,
                                                       const Change& change) {
    const double reference = greater(largest(worker, system), math::sqrt(system.target_squares()));
    return worker.max(system.size, [&](int i) { return math::fabs(change(i)); }) / reference;
  }

  KOKKOS_FUNCTION void check(const Worker& worker, const DenseSystem& system, const Search& search,
                             const double* residual, double* spare, SolveState& progress) const {
    const double energy = system.apply_inverse(worker, residual, search.direction, spare);
    const double correction = relative(worker, system, [&](int i) { return search.direction[i]; });
    const double norm = math::sqrt(system.target_squares());
    const bool fits = math::sqrt(energy) <= tolerance * norm && largest(worker, system) <= largest_solution * norm;
    const bool trusted = fits && !progress.inexact_factor && correction <= small;
    bool settled = trusted;
    if (progress.may_damp) {
      settled = settled || (progress.rounds > 0 && fits);
    } else if (progress.rounds > 0 && !trusted) {
      // If ZZᵀ·x is not near zero, a direction that was taken for null (see null_space.hpp) is one that the data fix.
      const double pull = relative(worker, system, [&](int i) { return system.tied(i, system.solution); });
      settled = fits && pull <= NullSpace::signal_level &&
                relative(worker, system, [&](int i) { return system.solution[i] - search.start[i]; }) <= tolerance;
    }
    if (trusted || progress.may_damp) {
      worker.lanes(system.size, [&](int i) { system.solution[i] += search.direction[i]; });
    } else {
      worker.lanes(system.size, [&](int i) {
        search.residual[i] = residual[i];
        search.start[i] = system.solution[i];
      });
      progress.stage = Stage::search;
      progress.residual_energy = energy;
      progress.steps = 0;
    }
    if (settled || progress.rounds++ == most_rounds) {
      progress.stage = Stage::done;
      progress.status = settled && is_finite(energy) ? Status::ok : Status::unsettled;
    }
  }

  /// `product` is -A·direction.
  KOKKOS_FUNCTION void step(const Worker& worker, const DenseSystem& system, const Search& search,
                            const double* product, double* spare, SolveState& progress) const {
    const double curvature = -worker.sum(system.size, [&](int i) { return search.direction[i] * product[i]; });
    const double length = curvature > 0 ? progress.residual_energy / curvature : 0;
    const double moved = relative(worker, system, [&](int i) { return length * search.direction[i]; });
    worker.lanes(system.size, [&](int i) {
      system.solution[i] += length * search.direction[i];
      search.residual[i] += length * product[i];
    });
    double* correction = spare + system.side;
    const double energy = system.apply_inverse(worker, search.residual, correction, spare);
    const double turn = energy / progress.residual_energy;
    worker.lanes(system.size, [&](int i) { search.direction[i] = correction[i] + turn * search.direction[i]; });
    progress.residual_energy = energy;
    if (!(moved > negligible) || ++progress.steps == most_steps) progress.stage = Stage::check;
  }
};

/// The Gram matrix's rounding error, near 1e-15, reaches the fitted values times ‖x‖·√trace(A⁻¹).
struct SettleTask : WithoutScratch {
  DenseBatch systems;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index member) const {
    const DenseSystem system = systems[member];
    const SolveState progress = system.progress;
    if (progress.stage == Stage::done) return;
    const double squares = worker.sum(system.size, [&](int i) { return system.solution[i] * system.solution[i]; });
    const bool sure =
        1e-15 * math::sqrt(squares * progress.trace) <= AdvanceTask::tolerance * math::sqrt(system.target_squares());
    worker.once([&] {
      system.progress.stage = Stage::done;
      if (!sure || (progress.inexact_factor && !progress.may_damp)) system.progress.status = Status::unsettled;
    });
  }
};

}  // namespace

void settle_without_rows(Workers& workers, const DenseBatch& systems) {
  workers.run("settle", static_cast<Index>(systems.groups.size()), SettleTask{{}, systems});
}

void refine_systems(Workers& workers, const DenseBatch& systems, const Residuals& residuals) {
  const ExecutionSpace& space = workers.space();
  std::vector<Index> members = members_at(space, systems, Stage::check, Stage::search);
  if (members.empty()) return;
  const Index side = systems.side();
  const auto searches = allocate<Matrix<double>>("searches", systems.groups.size(), Search::vector_count * side);
  const auto vectors = allocate<Matrix<double>>("refine_vectors", members.size(), side);
  const auto products = allocate<Matrix<double>>("refine_products", members.size() + ample_spare(workers), side);
  for (; !members.empty(); members = members_at(space, systems, Stage::check, Stage::search)) {
    const Array<Index> listed = upload(space, "refined_members", members);
    workers.run("propose", std::ssize(members), ProposeTask{{systems, listed, searches, vectors}});
    residuals(members, vectors, products);
    workers.run("advance", std::ssize(members), AdvanceTask{{systems, listed, searches, products}});
  }
}

}  // namespace tamarack::internal
