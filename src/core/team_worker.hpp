#pragma once

#include "core/kokkos.hpp"

namespace tamarack::internal {

/// One thread's share of the loops inside `spread`.
struct OneRow {
  int row;

  template <class Body>
  KOKKOS_INLINE_FUNCTION void lanes(int /*rows*/, const Body& body) const {
    body(row);
  }

  template <class Body>
  KOKKOS_INLINE_FUNCTION void each(int /*rows*/, const Body& body) const {
    body(row);
  }
};

/// A Kokkos team that shares a task. See worker.hpp for what each loop promises.
///
/// Every loop has a barrier on both sides: code between loops may read what the last one wrote, and the next one may
/// overwrite it.
struct TeamWorker {
  using Member = Kokkos::TeamPolicy<ExecutionSpace>::member_type;
  using Shared = Kokkos::View<double*, ExecutionSpace::scratch_memory_space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  const Member& member;

  /// The fast memory that the TeamShape asked for.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double* shared(int count) const {
    // Taking from a copy leaves the memory there for the team's next item.
    const ExecutionSpace::scratch_memory_space memory = member.team_scratch(0);
    return Shared(memory, count).data();
  }

  template <class Body>
  KOKKOS_INLINE_FUNCTION void each(int count, const Body& body) const {
    member.team_barrier();
    Kokkos::parallel_for(Kokkos::TeamThreadRange(member, count), body);
    member.team_barrier();
  }

  template <class Body>
  KOKKOS_INLINE_FUNCTION void lanes(int count, const Body& body) const {
    each(count, body);
  }

  template <class Body>
  KOKKOS_INLINE_FUNCTION static void inner(int count, const Body& body) {
    for (int i = 0; i < count; ++i) body(i);
  }

  template <class Body>
  KOKKOS_INLINE_FUNCTION void grid(int rows, int columns, const Body& body) const {
    member.team_barrier();
    Kokkos::parallel_for(Kokkos::TeamThreadRange(member, Index{rows} * columns),
                         [&](Index i) { body(static_cast<int>(i / columns), static_cast<int>(i % columns)); });
    member.team_barrier();
  }

  template <class Body>
  KOKKOS_INLINE_FUNCTION void spread(int count, int rows, const Body& body) const {
    grid(count, rows, [&](int i, int row) { body(OneRow{row}, i); });
  }

  template <class Body>
  KOKKOS_INLINE_FUNCTION void once(const Body& body) const {
    each(1, [&](int) { body(); });
  }

  template <class Term>
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double sum(int count, const Term& term) const {
    double result = 0;
    member.team_barrier();
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(member, count), [&](int i, double& partial) { partial += term(i); }, result);
    return result;
  }

  template <class Term>
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double max(int count, const Term& term) const {
    double result = 0;
    member.team_barrier();
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(member, count),
        [&](int i, double& partial) {
          const double value = term(i);
          if (value > partial) partial = value;
        },
        Kokkos::Max<double>(result));
    // Kokkos starts from the least finite number.
    return result > std::numeric_limits<double>::lowest() ? result : -infinity;
  }

  KOKKOS_INLINE_FUNCTION static void add(double& sum, double term) { Kokkos::atomic_add(&sum, term); }
};

}  // namespace tamarack::internal
