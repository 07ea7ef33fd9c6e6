// Loops with a thread for each entry, on the whole device. They return before the work is done.
#pragma once

#include "core/kokkos.hpp"

namespace tamarack::internal {

template <class Body>
void for_threads(const std::string& label, const ExecutionSpace& space, Index count, const Body& body) {
  using Policy = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<Index>>;
  Kokkos::parallel_for("tamarack::" + label, Policy(space, 0, count), body);
}

template <class Body>
struct LowerTriangles {
  Body body;
  Span rows;

  KOKKOS_INLINE_FUNCTION void operator()(Index entry) const {
    const Index line = entry / rows.end;
    const Index i = rows.begin + line % rows.size();
    if (const Index j = entry % rows.end; j <= i) body(line / rows.size(), i, j);
  }
};

/// Calls `body(matrix, i, j)` for each of `count` matrices, each i in `rows`, and each j ≤ i.
template <class Body>
void for_lower_triangles(const std::string& label, const ExecutionSpace& space, Index count, Span rows,
                         const Body& body) {
  for_threads(label, space, count * rows.size() * rows.end, LowerTriangles<Body>{body, rows});
}

}  // namespace tamarack::internal
