// Kernels are written once, for a Worker: a thread with SIMD lanes on a CPU, or a team on a GPU.
//
//   lanes(n, f)    f(i) for independent i
//   grid(m, n, f)  f(i, j) for independent pairs, with j contiguous in memory
//   each(n, f)     f(i) in any order, where calls may meet through Worker::add
//   inner(n, f)    f(i) for independent i, within one call of `each`
//   spread(m, n, f)  f(own, i) for independent i, where `own` has `lanes` and `each` over the same n independent
//                  rows. A team gives each pair a thread, so a row must read only what it wrote itself
//   once(f)        f(), once
//   sum, max       reductions; max passes over NaN
//
// Code outside these loops runs on every thread of a team, so it writes only to local variables. Only `inner` nests.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>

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

/// What a task asks of its teams. A CPU thread ignores it.
struct TeamShape {
  int threads = team_threads;
  int shared = 0;  ///< doubles, for `TeamWorker::shared`

  /// For a team that has a whole matrix to itself.
  static TeamShape for_matrices(int size) { return {runs_on_cpu || size < 64 ? team_threads : 4 * team_threads}; }

  /// Two thirds of Kokkos's limit leave room for its own reductions.
  static int most_shared() {
    return Kokkos::TeamPolicy<ExecutionSpace>::scratch_size_max(0) / static_cast<int>(sizeof(double)) * 2 / 3;
  }
};

/// Where kernels run, and the memory that they share. On a GPU they queue in order, and the host waits for them only
/// where it copies, and when the Workers end.
class Workers {
 public:
  /// `memory` bounds the private memory of all workers together, by using fewer of them.
  explicit Workers(const ExecutionSpace& space, double memory = infinity) : space_(space), memory_(memory / shares) {}
  Workers(Workers&&) noexcept = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  Workers& operator=(Workers&&) = delete;
  ~Workers() {
    if (team_threads > 1) space_.fence();
  }

  [[nodiscard]] const ExecutionSpace& space() const { return space_; }
  [[nodiscard]] int count() const { return std::max(1, concurrency_of(space_) / team_threads); }

  /// Room on the device for a number from each item of the next run.
  double* results(Index items) { return results_.reserve(items); }

  /// Memory on the device for matrices that pass between kernels. What it held is lost.
  Arena room(Index bytes) { return Arena(room_.reserve(bytes)); }

  /// How many items of this size to put in the room at a time: at least one, and few enough for any batched call.
  [[nodiscard]] Index round_size(Index bytes) const {
    return static_cast<Index>(std::clamp(std::min(memory_, 1e9) / static_cast<double>(bytes), 1.0, 32768.0));
  }

  /// Calls `task(worker, scratch, item)` for each item, where scratch is what `task.scratch(arena)` returned.
  template <class Task>
  void run(const std::string& label, Index items, const Task& task, TeamShape shape = {}) {
    if (items == 0) return;
    Arena measure;
    static_cast<void>(task.scratch(measure));
    const Index bytes = measure.bytes();
    const double affordable = std::max(1.0, memory_ / static_cast<double>(bytes + 1));
    const int used = static_cast<int>(std::min(static_cast<double>(std::min<Index>(items, count())), affordable));
    launch("tamarack::" + label, Launch<Task>{task, workspace_.reserve(used * bytes), bytes, items}, used, shape);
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
  void launch(const std::string& label, const Launch<Task>& work, int teams, TeamShape shape) const {
    const auto policy = [&](int threads) {
      Kokkos::TeamPolicy<ExecutionSpace> own(space_, teams, threads);
      if (shape.shared > 0) own.set_scratch_size(0, Kokkos::PerTeam(TeamWorker::Shared::shmem_size(shape.shared)));
      return own;
    };
    const unsigned largest = policy(1).team_size_max(work, Kokkos::ParallelForTag());
    Kokkos::parallel_for(label, policy(std::min(shape.threads, static_cast<int>(std::bit_floor(largest)))), work);
  }
#else
  template <class Task>
  void launch(const std::string& label, const Launch<Task>& work, int threads, TeamShape /*shape*/) const {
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

  /// Only teams use the room, which takes half of the memory.
  static constexpr int shares = team_threads > 1 ? 2 : 1;

  const ExecutionSpace space_;  ///< so that a move leaves it for the destructor
  double memory_;
  Buffer<char> room_;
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
