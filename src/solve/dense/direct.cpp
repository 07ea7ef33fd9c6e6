#include "solve/dense/steps.hpp"

namespace tamarack::internal {
namespace {

using Stage = SolveState::Stage;

struct SolveTask {
  static constexpr double first_shift = 1e-14;
  static constexpr double last_shift = 1e-10;

  DenseBatch systems;
  Array<Index> members;

  KOKKOS_FUNCTION double* scratch(Arena& arena) const { return arena.take<double>(systems.side()); }

  KOKKOS_FUNCTION void operator()(const Worker& worker, double* spare, Index item) const {
    const DenseSystem system = systems[members(item)];
    SolveState progress = system.progress;
    const double squares = system.target_squares();
    const Solved solved = system.solve(worker, spare);
    progress.edf = solved.edf;
    progress.rss = solved.rss;
    progress.trace = solved.trace;
    if (is_finite(solved.trace)) {
      const bool trusted = solved.is_trusted(squares);
      progress.stage = squares == 0 || (trusted && !progress.inexact_factor) ? Stage::done : Stage::check;
    } else {
      retry_or_fail(worker, system, progress);
    }
    worker.once([&] { system.progress = progress; });
  }

  /// Rounding can leave A indefinite. A shift gives a factor all the same, and refinement takes the shift back out.
  KOKKOS_FUNCTION static void retry_or_fail(const Worker& worker, const DenseSystem& system, SolveState& progress) {
    const bool overflowed =
        !is_finite(worker.sum(system.size + 1, [&](int i) { return system.gram[i * system.side + i]; }));
    progress.shift = progress.shift == 0 ? first_shift : 30 * progress.shift;
    if (!overflowed && progress.shift <= last_shift) return;
    progress.stage = Stage::done;
    progress.status = overflowed ? Status::overflow : Status::unsettled;
  }
};

}  // namespace

void solve_from_grams(Workers& workers, const DenseBatch& systems) {
  while (true) {
    const std::vector<Index> pending = members_at(workers.space(), systems, Stage::factor, Stage::factor);
    if (pending.empty()) return;
    const Array<Index> members = upload(workers.space(), "pending_members", pending);
    assemble_systems(workers, systems, members);
    invert_cholesky_factors(workers, systems.matrices, members, systems.layout.size, systems.side());
    workers.run("solve", std::ssize(pending), SolveTask{systems, members}, systems.team());
  }
}

}  // namespace tamarack::internal
