// A GPU vendor's libraries, for the team build on a CPU: the same routines with the same arguments, from the host's
// BLAS. They run as kernels, to reach the device's memory, and spoil what a vendor does not promise to keep.
#ifdef TAMARACK_STAND_IN_BLAS

#include "core/device_loops.hpp"
#include "core/vendor_blas.hpp"

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
extern "C" {
void dsyrk_(const char*, const char*, const int*, const int*, const double*, const double*, const int*, const double*,
            double*, const int*, std::size_t, std::size_t);
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*, const int*,
            const double*, const int*, const double*, double*, const int*, std::size_t, std::size_t);
void dpotrf_(const char*, const int*, double*, const int*, int*, std::size_t);
void dtrsm_(const char*, const char*, const char*, const char*, const int*, const int*, const double*, const double*,
            const int*, double*, const int*, std::size_t, std::size_t, std::size_t, std::size_t);
}
// NOLINTEND(readability-identifier-naming,readability-named-parameter)

namespace tamarack::internal::vendor {
namespace {

constexpr double one = 1;
constexpr double zero = 0;

void spoil_lower_triangle(int n, double* matrix, Index stride) {
  for (Index j = 0; j < n; ++j) std::fill(matrix + j * stride + j + 1, matrix + j * stride + n, missing);
}

void factor_and_solve(int n, double* a, double* b, int* info) {
  dpotrf_("U", &n, a, &n, info, 1);
  spoil_lower_triangle(n, a, n);
  dtrsm_("L", "U", "N", "N", &n, &n, &one, a, &n, b, &n, 1, 1, 1, 1);
}

}  // namespace

void syrk(const ExecutionSpace& space, int n, int k, const double* a, int lda, double* c, int ldc) {
  for_threads("syrk", space, 1, [&](Index /*only*/) {
    dsyrk_("U", "T", &n, &k, &one, a, &lda, &zero, c, &ldc, 1, 1);
    spoil_lower_triangle(n, c, ldc);
  });
}

void gemm_batched(const ExecutionSpace& space, int n, int k, const double* a, int lda, Index a_step, double* c, int ldc,
                  Index c_step, int count) {
  for_threads("gemm", space, count, [&](Index i) {
    dgemm_("T", "N", &n, &n, &k, &one, a + i * a_step, &lda, a + i * a_step, &lda, &zero, c + i * c_step, &ldc, 1, 1);
  });
}

void potrf_trsm(const ExecutionSpace& space, int n, double* a, double* b, int* info) {
  for_threads("potrf", space, 1, [&](Index /*only*/) { factor_and_solve(n, a, b, info); });
}

void potrf_trsm_batched(const ExecutionSpace& space, int n, double** a, double** b, int* info, int count) {
  for_threads("potrf", space, count, [&](Index i) { factor_and_solve(n, a[i], b[i], info + i); });
}

}  // namespace tamarack::internal::vendor

#endif
