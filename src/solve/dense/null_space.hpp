// A direction that nothing fixes has no penalty, so it lies among the few "loose" coordinates. With Z an orthonormal
// basis of such directions, A + ZZᵀ is positive definite and yields the solution of least norm, in any term order.
#pragma once

#include "solve/dense/dense_system.hpp"

namespace tamarack::internal {

struct NullSpace {
  /// A pivot below this, on a unit diagonal, is rounding error.
  static constexpr double rounding_level = 2e-13;
  /// A right-hand side above this, relative to y, is not.
  static constexpr double signal_level = 1e-10;
  static constexpr double light_tie = DenseSystem::light_tie;

  int* loose;
  int* swept;
  double* block;
  double* vectors;
  double* column;

  KOKKOS_FUNCTION NullSpace(int size, Arena& arena)
      : loose(arena.take<int>(size)),
        swept(arena.take<int>(size)),
        block(arena.take<double>(Index{size} * size)),
        vectors(arena.take<double>(Index{size} * size)),
        column(arena.take<double>(size)) {}

  /// Adds ZZᵀ, which "ties" them to zero, for the null directions among the first `count` of `loose`, which rise and
  /// exclude the intercept.
  KOKKOS_FUNCTION void remove(const Worker& worker, const DenseSystem& system, int count) const {
    // The intercept is eliminated first, so that it takes no part in the norm.
    worker.grid(count, count, [&](int a, int b) {
      const double* row = system.matrix + loose[greater(a, b)] * system.side;
      block[Index{a} * count + b] =
          row[loose[lesser(a, b)]] - row[0] * system.matrix[loose[lesser(a, b)] * system.side];
    });
    const double least_pivot = sweep(worker, count);
    const int nullity = find_basis(worker, count);
    for (int k = 0; k < nullity; ++k) tie(worker, system, count, vectors + Index{k} * count, light_tie, 1);
    // A small pivot magnifies the rounding error in the null vectors, and with it what they seem to carry.
    const double least_signal = greater(signal_level, 1e-14 / math::sqrt(least_pivot));
    const bool freed =
        nullity > 0 && !system.progress.may_damp && free_signal(worker, system, count, nullity, least_signal);
    worker.once([&] { system.progress.inexact_factor = freed || system.progress.shift > 0; });
  }

 private:
  /// Gauss–Jordan elimination with diagonal pivoting, until only rounding error is left. Returns the last pivot.
  [[nodiscard]] KOKKOS_FUNCTION double sweep(const Worker& worker, int count) const {
    double last = 1;
    worker.lanes(count, [&](int a) { swept[a] = 0; });
    while (true) {
      int best = -1;
      double pivot = rounding_level;
      for (int a = 0; a < count; ++a) {
        if (swept[a] == 0 && block[Index{a} * count + a] > pivot) pivot = block[Index{best = a} * count + a];
      }
      if (best < 0) return last;
      last = pivot;
      double* pivot_row = block + Index{best} * count;
      worker.each(count, [&](int a) { column[a] = a == best ? 0 : block[Index{a} * count + best]; });
      worker.lanes(count, [=](int b) { pivot_row[b] /= pivot; });
      worker.each(count, [&](int a) {
        double* row = block + Index{a} * count;
        const double factor = column[a];
        for (int b = 0; a != best && b < count; ++b) row[b] -= factor * pivot_row[b];
      });
      worker.once([&] { swept[best] = 1; });
    }
  }

  /// Each unswept column gives one null vector.
  [[nodiscard]] KOKKOS_FUNCTION int find_basis(const Worker& worker, int count) const {
    int found = 0;
    for (int free = 0; free < count; ++free) {
      if (swept[free] != 0) continue;
      double* vector = vectors + Index{found} * count;
      worker.each(count, [&](int a) { vector[a] = swept[a] != 0 ? -block[Index{a} * count + free] : 0.0; });
      worker.once([=] { vector[free] = 1; });
      for (int k = 0; k < found; ++k) {
        const double* earlier = vectors + Index{k} * count;
        const double overlap = worker.sum(count, [=](int a) { return vector[a] * earlier[a]; });
        worker.lanes(count, [=](int a) { vector[a] -= overlap * earlier[a]; });
      }
      const double factor = 1 / math::sqrt(worker.sum(count, [=](int a) { return vector[a] * vector[a]; }));
      worker.lanes(count, [=](int a) { vector[a] *= factor; });
      ++found;
    }
    return found;
  }

  /// Adds a multiple of vvᵀ to the system that refinement solves, and another to the matrix that is factored.
  KOKKOS_FUNCTION void tie(const Worker& worker, const DenseSystem& system, int count, const double* vector,
                           double refined, double factored) const {
    worker.each(count, [&](int a) {
      for (int b = 0; b <= a; ++b) {
        const double product = vector[a] * vector[b];
        system.matrix[loose[a] * system.side + loose[b]] += factored * product;
        (b == a ? system.ties[loose[a]] : system.matrix[loose[b] * system.side + loose[a]]) += refined * product;
      }
    });
  }

  /// A direction that y depends on is not null, but only too faint for the Gram matrix to see. It is let go again, for
  /// refinement to find from the rows.
  [[nodiscard]] KOKKOS_FUNCTION bool free_signal(const Worker& worker, const DenseSystem& system, int count,
                                                 int nullity, double least_signal) const {
    double squares = 0;
    worker.lanes(count, [&](int a) { column[a] = 0; });
    for (int k = 0; k < nullity; ++k) {
      const double* vector = vectors + Index{k} * count;
      const double signal = worker.sum(count, [&](int a) {
        return vector[a] * (system.right[loose[a]] - system.matrix[loose[a] * system.side] * system.right[0]);
      });
      worker.lanes(count, [&](int a) { column[a] += signal * vector[a]; });
      squares += signal * signal;
    }
    if (squares <= least_signal * least_signal * system.target_squares()) return false;
    tie(worker, system, count, column, -light_tie / squares, (rounding_level - 1) / squares);
    return true;
  }
};

}  // namespace tamarack::internal
