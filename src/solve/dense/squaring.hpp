// For tasks whose O(D³) work is squaring matrices. Each item has `Task::matrices` of them, side × side and adjacent.
// For each step below `steps`, `task.write_panel` fills the first, and matrix 1 + step becomes its square.
// A task with `first_factor` has the transpose of that lower triangle as its first panel.
// `task.finish` does the rest. A CPU thread does all that for its item; a GPU squares many items' panels in one call.
#pragma once

#include "core/dense.hpp"
#include "core/device_blas.hpp"
#include "solve/dense/triangles.hpp"

namespace tamarack::internal {

template <class Task>
struct SquaringTask {
  Task task;
  int size;
  Index side;
  int steps;

  using Own = decltype(std::declval<Task>().scratch(std::declval<Arena&>()));

  [[nodiscard]] KOKKOS_FUNCTION Index length() const { return Task::matrices * side * side; }

#ifdef TAMARACK_TEAM_WORKERS
  double* room = nullptr;
  Index first = 0;  ///< the item whose matrices are the first in the room
  int step = 0;

  KOKKOS_FUNCTION Own scratch(Arena& arena) const { return task.scratch(arena); }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Own& own, Index place) const {
    double* matrices = room + place * length();
    if (step > 0) mirror_lower(worker, size, side, matrices + step * side * side);
    if (step == steps) return task.finish(worker, own, matrices, first + place);
    task.write_panel(worker, own, matrices, first + place, step);
  }
#else
  struct Scratch {
    double* matrices;
    Own own;
  };

  Scratch scratch(Arena& arena) const { return {arena.take<double>(length()), task.scratch(arena)}; }

  void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    int step = 0;
    if constexpr (requires { task.first_factor(item); }) {
      if (size <= largest_in_registers)
        square_lower_in_registers(size, side, task.first_factor(item), scratch.matrices + ++step * side * side,
                                  scratch.matrices);
    }
    for (; step < steps; ++step) {
      task.write_panel(worker, scratch.own, scratch.matrices, item, step);
      square(worker, size, side, scratch.matrices, scratch.matrices + (1 + step) * side * side);
    }
    task.finish(worker, scratch.own, scratch.matrices, item);
  }
#endif
};

template <class Task>
void run_squaring(Workers& workers, const std::string& label, Index items, const SquaringTask<Task>& task) {
#ifdef TAMARACK_TEAM_WORKERS
  SquaringTask<Task> work = task;
  const Index bytes = work.length() * Index{sizeof(double)};
  const Index round = std::min(workers.round_size(bytes), items);
  work.room = workers.room(round * bytes).template take<double>(round * work.length());
  const auto stack = [&](int matrix) {
    return device_blas::Stack{work.room + matrix * work.side * work.side, static_cast<int>(work.side), work.length()};
  };
  for (; work.first < items; work.first += round) {
    const Index count = std::min(round, items - work.first);
    for (work.step = 0; work.step <= work.steps; ++work.step) {
      if (work.step > 0) device_blas::square(workers, count, work.size, work.size, stack(0), stack(work.step));
      workers.run(label, count, work, TeamShape::for_matrices(work.size));
    }
  }
#else
  workers.run(label, items, task);
#endif
}

}  // namespace tamarack::internal
