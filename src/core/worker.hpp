// Kernels are written once, for a Worker: a thread with SIMD lanes on a CPU, or a team on a GPU.
//
//   lanes(n, f)    f(i) for independent i
//   grid(m, n, f)  f(i, j) for independent pairs, with j contiguous in memory
//   each(n, f)     f(i) in any order, where calls may meet through Worker::add
//   inner(n, f)    f(i) for independent i, within one call of `each`
//   once(f)        f(), once
//   sum, max       reductions; max passes over NaN
//
// Code outside these loops runs on every thread of a team, so it writes only to local variables. Only `inner` nests.
#pragma once

#include <algorithm>
#include <atomic>

#include "core/arena.hpp"

#ifdef TAMARACK_TEAM_WORKERS
#include "core/team_worker.hpp"
#else
#include "core/solo_worker.hpp"
#endif

namespace tamarack::internal {

#ifdef TAMARACK_TEAM_WORKERS
using Worker = TeamWorker;
inline constexpr int team_threads = runs_on_cpu ? 2 : 128;
#else
using Worker = SoloWorker;
inline constexpr int team_threads = 1;
#endif

/// Row counts and strides are padded to this many doubles, so that SIMD loops have no remainder.
inline constexpr int lane_count = 8;

/// Where kernels run, and the memory that they share.
class Workers {
 public:
  /// `memory` bounds the private memory of all workers together, by using fewer of them.
  explicit Workers(const ExecutionSpace& space, double memory = infinity) : space_(space), memory_(memory) {}

  [[nodiscard]] const ExecutionSpace& space() const { return space_; }
  [[nodiscard]] int count() const { return std::max(1, concurrency_of(space_) / team_threads); }

  /// Room on the device for a number from each item of the next run.
  double* results(Index items) { return results_.reserve(items); }

  /// Calls `task(worker, scratch, item)` for each item, where scratch is what `task.scratch(arena)` returned.
  template <class Task>
  void run(const std::string& label, Index items, const Task& task) {
    if (items == 0) return;
    Arena measure;
    static_cast<void>(task.scratch(measure));
    const Index bytes = measure.bytes();
    const double affordable = std::max(1.0, memory_ / static_cast<double>(bytes + 1));
    const int used = static_cast<int>(std::min(static_cast<double>(std::min<Index>(items, count())), affordable));
    launch("tamarack::" + label, Launch<Task>{task, workspace_.reserve(used * bytes), bytes, items}, used);
  }

  template <class Task>
  struct Launch {
    Task task;
    char* memory;
    Index bytes;
    Index items;

#ifdef TAMARACK_TEAM_WORKERS
    KOKKOS_FUNCTION void operator()(const TeamWorker::Member& member) const {
      Arena arena(memory + member.league_rank() * bytes);
      const auto scratch = task.scratch(arena);
      for (Index item = member.league_rank(); item < items; item += member.league_size()) {
        task(TeamWorker{member}, scratch, item);
      }
    }
#endif
  };

 private:
#ifdef TAMARACK_TEAM_WORKERS
  template <class Task>
  void launch(const std::string& label, const Launch<Task>& work, int teams) const {
    using Policy = Kokkos::TeamPolicy<ExecutionSpace>;
    const int largest = Policy(space_, teams, 1).team_size_max(work, Kokkos::ParallelForTag());
    Kokkos::parallel_for(label, Policy(space_, teams, std::min(team_threads, largest)), work);
    space_.fence();
  }
#else
  template <class Task>
  void launch(const std::string& label, const Launch<Task>& work, int threads) const {
    const Index grain = std::max<Index>(1, work.items / (Index{16} * threads));
    std::atomic<Index> next = 0;
    const auto drain = [&](int thread) {
      Arena arena(work.memory + thread * work.bytes);
      const auto scratch = work.task.scratch(arena);
      for (Index first = next.fetch_add(grain); first < work.items; first = next.fetch_add(grain)) {
        for (Index item = first; item < std::min(first + grain, work.items); ++item) {
          work.task(SoloWorker{}, scratch, item);
        }
      }
    };
    // Outside a parallel region BLAS brings its own threads.
    if (threads == 1) return drain(0);
    Kokkos::parallel_for(label, Kokkos::RangePolicy<ExecutionSpace>(space_, 0, threads), drain);
    space_.fence();
  }
#endif

  ExecutionSpace space_;
  double memory_;
  Buffer<char> workspace_;  ///< the private memory of all workers
  Buffer<double> results_;
};

/// The base of a task that needs no private memory.
struct WithoutScratch {
  struct Scratch {};
  KOKKOS_FUNCTION static Scratch scratch(Arena& /*arena*/) { return {}; }
};

template <class T>
KOKKOS_INLINE_FUNCTION constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
KOKKOS_INLINE_FUNCTION constexpr T greater(T a, T b) {
  return b > a ? b : a;
}

/// NaN becomes `low`, so the result is safe as an index.
template <class T>
KOKKOS_INLINE_FUNCTION constexpr T clamped(T value, T low, T high) {
  return lesser(high, greater(low, value));
}

KOKKOS_INLINE_FUNCTION bool is_missing(double value) { return value != value; }  // NOLINT(misc-redundant-expression)
KOKKOS_INLINE_FUNCTION bool is_finite(double value) { return math::fabs(value) < infinity; }

}  // namespace tamarack::internal
