#include "core/vectors.hpp"

#include "core/lapack.hpp"

namespace tamarack::internal {

DeviceVector zero_vector(Workers& workers, Index size) {
  auto zeros = allocate<DeviceVector>("vector", size);
  set_zero(workers, size, zeros.data());
  return zeros;
}

DeviceVector copy_of(Workers& workers, const DeviceVector& v) {
  auto copy = allocate<DeviceVector>("vector", v.size());
  set_scaled(workers, static_cast<Index>(v.size()), 1, v.data(), copy.data());
  return copy;
}

// NOLINTBEGIN(readability-non-const-parameter): the kernels write through these
void set_zero(Workers& workers, Index count, double* y) {
  for_entries(workers, "set_zero", count, KOKKOS_LAMBDA(Index i) { y[i] = 0; });
}

void set_scaled(Workers& workers, Index count, double a, const double* x, double* y) {
  for_entries(workers, "set_scaled", count, KOKKOS_LAMBDA(Index i) { y[i] = a * x[i]; });
}

void combine_into(Workers& workers, Index count, double a, const double* x, double b, double* y) {
  for_entries(workers, "combine", count, KOKKOS_LAMBDA(Index i) { y[i] = a * x[i] + b * y[i]; });
}
// NOLINTEND(readability-non-const-parameter)

double dot(Workers& workers, const DeviceVector& a, const DeviceVector& b) {
  const double* x = a.data();
  const double* y = b.data();
  return sum_entries(workers, "dot", static_cast<Index>(a.size()), KOKKOS_LAMBDA(Index i) { return x[i] * y[i]; });
}

#ifdef TAMARACK_TEAM_WORKERS

void multiply_vector(Workers& workers, MatrixView a, const double* x, double* y, bool add) {
  // A thread sums a piece of a row, so that a wide matrix fills the device as a tall one does.
  constexpr Index piece = 256;
  if (!add) set_zero(workers, a.rows, y);
  for_entries(
      workers, "multiply_vector", a.rows * divide_up(a.columns, piece), KOKKOS_LAMBDA(Index item) {
        const Index row = item % a.rows;
        const Index first = item / a.rows * piece;
        double total = 0;
        for (Index k = first; k < lesser<Index>(first + piece, a.columns); ++k) total += a(row, k) * x[k];
        Worker::add(y[row], total);
      });
}

#else

void multiply_vector(Workers& /*workers*/, MatrixView a, const double* x, double* y, bool add) {
  if (a.rows > 0) lapack::multiply({x, 1, a.columns, 0}, a.transposed(), y, a.rows, add);
}

#endif

}  // namespace tamarack::internal
