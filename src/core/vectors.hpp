// Work on long vectors in the device's memory, shared among the workers. Only single numbers come back to the host.
#pragma once

#include "core/matrix_view.hpp"
#include "core/worker.hpp"

namespace tamarack::internal {

using DeviceVector = Array<double>;

/// What a worker takes at a time. On a CPU, less is not worth a thread.
inline constexpr Index entries_per_item = team_threads == 1 ? 16384 : 1024;

namespace detail {

KOKKOS_INLINE_FUNCTION int entries_in(Index item, Index count) {
  return static_cast<int>(lesser(+entries_per_item, count - item * entries_per_item));
}

template <class Body>
struct EntriesTask : WithoutScratch {
  Body body;
  Index count;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    worker.lanes(entries_in(item, count), [own = body, first = item * entries_per_item](int i) { own(first + i); });
  }
};

template <class Term, bool Sums>
struct ReductionTask : WithoutScratch {
  Term term;
  Index count;
  double* partials;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const auto own = [&, first = item * entries_per_item](int i) { return term(first + i); };
    const double partial = Sums ? worker.sum(entries_in(item, count), own) : worker.max(entries_in(item, count), own);
    worker.once([&] { partials[item] = partial; });
  }
};

template <bool Sums, class Term>
double reduce_entries(Workers& workers, const std::string& label, Index count, const Term& term) {
  const Index items = divide_up(count, entries_per_item);
  double* partials = workers.results(items);
  workers.run(label, items, ReductionTask<Term, Sums>{{}, term, count, partials});
  double result = Sums ? 0 : -infinity;
  for (const double partial : download(workers.space(), partials, items))
    result = Sums ? result + partial : greater(result, partial);
  return result;
}

}  // namespace detail

/// Calls `body(i)` for independent i.
template <class Body>
void for_entries(Workers& workers, const std::string& label, Index count, const Body& body) {
  workers.run(label, divide_up(count, entries_per_item), detail::EntriesTask<Body>{{}, body, count});
}

/// In an order that does not depend on the number of workers.
template <class Term>
double sum_entries(Workers& workers, const std::string& label, Index count, const Term& term) {
  return detail::reduce_entries<true>(workers, label, count, term);
}

template <class Term>
double max_entry(Workers& workers, const std::string& label, Index count, const Term& term) {
  return detail::reduce_entries<false>(workers, label, count, term);
}

DeviceVector zero_vector(Workers& workers, Index size);
DeviceVector copy_of(Workers& workers, const DeviceVector& v);

void set_zero(Workers& workers, Index count, double* y);

/// y = a·x
void set_scaled(Workers& workers, Index count, double a, const double* x, double* y);

/// y = a·x + b·y
void combine_into(Workers& workers, Index count, double a, const double* x, double b, double* y);

double dot(Workers& workers, const DeviceVector& a, const DeviceVector& b);

/// y = a·x, or with `add` y += a·x. The matrix has columns.
void multiply_vector(Workers& workers, MatrixView a, const double* x, double* y, bool add);

}  // namespace tamarack::internal
