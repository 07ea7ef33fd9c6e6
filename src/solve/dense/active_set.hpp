// The shortest w that meets some linear inequalities, by the dual method of Goldfarb and Idnani (1983). It starts from
// 0 and takes in one broken inequality at a time. The normals of the active ones are kept as QR.
#pragma once

#include "core/worker.hpp"

namespace tamarack::internal {

/// In a worker's memory. Each thread of a team has its own copy, and all count alike.
struct ActiveSet {
  /// A normal with less than this share outside the span of the active ones lies in it.
  static constexpr double rounding_level = 1e-13;

  int stride;  ///< the most dimensions
  int size;    ///< those in use, which may grow; in the others, all normals so far are 0
  int most;
  double* point;        ///< w
  double* basis;        ///< Q, a row for each active inequality
  double* triangle;     ///< R, a row for each of its columns
  double* multipliers;  ///< by active inequality, as the next three are
  double* overlaps;
  double* shifts;
  int* names;
  double* outside;
  int count = 0;

  KOKKOS_FUNCTION ActiveSet(int dimensions, int most_active, Arena& arena)
      : stride(dimensions),
        size(dimensions),
        most(most_active),
        point(arena.take<double>(stride)),
        basis(arena.take<double>(Index{most} * stride)),
        triangle(arena.take<double>(Index{most} * most)),
        multipliers(arena.take<double>(most)),
        overlaps(arena.take<double>(most)),
        shifts(arena.take<double>(most)),
        names(arena.take<int>(most)),
        outside(arena.take<double>(stride)) {}

  [[nodiscard]] KOKKOS_FUNCTION double* direction(int k) const { return basis + Index{k} * stride; }

  KOKKOS_FUNCTION void start(const Worker& worker, int dimensions) {
    worker.lanes(stride, [&](int i) { point[i] = 0; });
    size = dimensions;
    count = 0;
  }

  /// Moves the point until normal·w has grown by `lack`, and lets go of the inequalities that then hold anyway. False
  /// if no point can do so.
  [[nodiscard]] KOKKOS_FUNCTION bool take_in(const Worker& worker, int name, const double* normal, double lack) {
    const double whole = worker.sum(size, [=](int i) { return normal[i] * normal[i]; });
    double multiplier = 0;
    while (true) {
      const double squares = split(worker, normal);
      const bool is_new = count < most && squares > rounding_level * rounding_level * whole;
      const double full = is_new ? lack / squares : infinity;
      double length = full;
      int leaving = -1;
      for (int k = 0; k < count; ++k) {
        if (!(shifts[k] > 0 && multipliers[k] / shifts[k] < length)) continue;
        length = multipliers[k] / shifts[k];
        leaving = k;
      }
      if (!is_finite(length)) return false;
      if (is_new) worker.lanes(size, [&](int i) { point[i] += length * outside[i]; });
      worker.lanes(count, [&](int k) { multipliers[k] = greater(0.0, multipliers[k] - length * shifts[k]); });
      multiplier += length;
      if (leaving < 0) {
        append(worker, name, multiplier, math::sqrt(squares));
        return true;
      }
      if (is_new) lack = greater(0.0, lack - length * squares);
      remove(worker, leaving);
    }
  }

 private:
  [[nodiscard]] KOKKOS_FUNCTION double* column(int k) const { return triangle + Index{k} * most; }

  /// Writes normal = Q·overlaps + outside and R·shifts = overlaps. Returns |outside|².
  [[nodiscard]] KOKKOS_FUNCTION double split(const Worker& worker, const double* normal) const {
    worker.lanes(size, [&](int i) { outside[i] = normal[i]; });
    // A second round takes out what rounding left of the first.
    for (int round = 0; round < 2; ++round) {
      for (int k = 0; k < count; ++k) {
        const double* known = direction(k);
        const double overlap = worker.sum(size, [&](int i) { return known[i] * outside[i]; });
        worker.lanes(size, [&](int i) { outside[i] -= overlap * known[i]; });
        worker.once([&] { shifts[k] = overlaps[k] = overlap + (round == 0 ? 0 : overlaps[k]); });
      }
    }
    worker.once([&] {
      for (int k = count - 1; k >= 0; --k) {
        shifts[k] /= column(k)[k];
        for (int j = 0; j < k; ++j) shifts[j] -= shifts[k] * column(k)[j];
      }
    });
    return worker.sum(size, [&](int i) { return outside[i] * outside[i]; });
  }

  KOKKOS_FUNCTION void append(const Worker& worker, int name, double multiplier, double norm) {
    worker.each(stride, [&, added = direction(count)](int i) { added[i] = i < size ? outside[i] / norm : 0; });
    worker.lanes(count, [&, added = column(count)](int k) { added[k] = overlaps[k]; });
    worker.once([&] {
      column(count)[count] = norm;
      multipliers[count] = multiplier;
      names[count] = name;
    });
    ++count;
  }

  /// The later columns of R move up, and a rotation for each makes it triangular again.
  KOKKOS_FUNCTION void remove(const Worker& worker, int leaving) {
    for (int k = leaving; k + 1 < count; ++k) {
      const double* next = column(k + 1);
      const double norm = math::hypot(next[k], next[k + 1]);
      const auto turn = [cosine = next[k] / norm, sine = next[k + 1] / norm](double& a, double& b) {
        const double turned = cosine * a + sine * b;
        b = cosine * b - sine * a;
        a = turned;
      };
      worker.each(count - k - 1, [&](int j) { turn(column(k + 1 + j)[k], column(k + 1 + j)[k + 1]); });
      worker.lanes(size, [&, a = direction(k), b = direction(k + 1)](int i) { turn(a[i], b[i]); });
      worker.lanes(k + 1, [&, own = column(k)](int j) { own[j] = next[j]; });
      worker.once([&] {
        multipliers[k] = multipliers[k + 1];
        names[k] = names[k + 1];
      });
    }
    --count;
  }
};

}  // namespace tamarack::internal
