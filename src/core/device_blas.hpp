// The seam to cuBLAS and cuSOLVER, for one large matrix that takes the whole device. Without them, plain Kokkos
// kernels do the same. Matrices are row-major and in device memory, and the calls mean what those in lapack.hpp do.
#pragma once

#include <memory>

#include "core/kokkos.hpp"

namespace tamarack::internal {

class DeviceBlas {
 public:
  /// From this size, a matrix is too much for one team.
  static constexpr int smallest = 256;

  explicit DeviceBlas(const ExecutionSpace& space);

  void add_products(int size, int length, const double* panel, int panel_stride, double* sums, int sums_stride) const;

  /// Where the matrix is not positive definite, some of the result is not finite. The upper triangle is left alone.
  void invert_cholesky_factor(int size, double* matrix, int stride) const;

 private:
  struct Handles;
  ExecutionSpace space_;
  std::shared_ptr<Handles> handles_;
};

/// Calls `body(i, j)` on the whole device, for each pair with j ≤ i and `first` ≤ i < `size`.
template <class Body>
struct LowerTriangle {
  Body body;
  Index first;
  Index size;

  KOKKOS_INLINE_FUNCTION void operator()(Index entry) const {
    if (const Index i = first + entry / size; entry % size <= i) body(i, entry % size);
  }
};

template <class Body>
void for_lower_triangle(const std::string& label, const ExecutionSpace& space, Index first, Index size,
                        const Body& body) {
  using Policy = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<Index>>;
  Kokkos::parallel_for("tamarack::" + label, Policy(space, 0, (size - first) * size),
                       LowerTriangle<Body>{body, first, size});
}

}  // namespace tamarack::internal
