#include "core/device_blas.hpp"

#ifdef TAMARACK_ENABLE_CUBLAS
#include <cublas_v2.h>
#include <cusolverDn.h>
#include <tamarack/error.hpp>
#endif

namespace tamarack::internal {

#ifdef TAMARACK_ENABLE_CUBLAS

namespace {

constexpr double one = 1;

/// Success is 0 in both libraries.
template <class Status>
void check(Status status, const std::string& call) {
  if (status != 0) throw Error(call + " failed with status " + std::to_string(status));
}

}  // namespace

struct DeviceBlas::Handles {
  cublasHandle_t blas = nullptr;
  cusolverDnHandle_t solver = nullptr;

  ~Handles() {
    if (solver != nullptr) cusolverDnDestroy(solver);
    if (blas != nullptr) cublasDestroy(blas);
  }
};

DeviceBlas::DeviceBlas(const ExecutionSpace& space) : space_(space), handles_(std::make_shared<Handles>()) {
  check(cublasCreate(&handles_->blas), "cublasCreate");
  check(cublasSetStream(handles_->blas, space.cuda_stream()), "cublasSetStream");
  check(cusolverDnCreate(&handles_->solver), "cusolverDnCreate");
  check(cusolverDnSetStream(handles_->solver, space.cuda_stream()), "cusolverDnSetStream");
}

// A row-major lower triangle is the upper one to these libraries.

void DeviceBlas::add_products(int size, int length, const double* panel, int panel_stride, double* sums,
                              int sums_stride) const {
  check(cublasDsyrk(handles_->blas, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, size, length, &one, panel, panel_stride, &one,
                    sums, sums_stride),
        "cublasDsyrk");
}

void DeviceBlas::invert_cholesky_factor(int size, double* matrix, int stride) const {
  // cuSOLVER gets a copy, since it makes no promise to spare the other triangle.
  const auto factor = allocate<Matrix<double>>("factor", size, size);
  const auto inverse = allocate<Matrix<double>>("inverse", size, size);
  for_lower_triangle(
      "copy_system", space_, 0, size, KOKKOS_LAMBDA(Index i, Index j) {
        factor(i, j) = factor(j, i) = matrix[i * stride + j];
        inverse(i, j) = inverse(j, i) = i == j ? 1 : 0;
      });
  int length = 0;
  check(cusolverDnDpotrf_bufferSize(handles_->solver, CUBLAS_FILL_MODE_UPPER, size, factor.data(), size, &length),
        "cusolverDnDpotrf_bufferSize");
  const auto work = allocate<Array<double>>("potrf_work", length);
  const auto info = allocate<Array<int>>("potrf_info", 1);
  check(cusolverDnDpotrf(handles_->solver, CUBLAS_FILL_MODE_UPPER, size, factor.data(), size, work.data(), length,
                         info.data()),
        "cusolverDnDpotrf");
  check(cublasDtrsm(handles_->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, size,
                    size, &one, factor.data(), size, inverse.data(), size),
        "cublasDtrsm");
  for_lower_triangle(
      "copy_inverse", space_, 0, size,
      KOKKOS_LAMBDA(Index i, Index j) { matrix[i * stride + j] = info(0) == 0 ? inverse(i, j) : missing; });
  space_.fence();
}

#else

DeviceBlas::DeviceBlas(const ExecutionSpace& space) : space_(space) {}

void DeviceBlas::add_products(int size, int length, const double* panel, int panel_stride, double* sums,
                              int sums_stride) const {
  for_lower_triangle(
      "products", space_, 0, size, KOKKOS_LAMBDA(Index i, Index j) {
        double total = 0;
        for (int k = 0; k < length; ++k) total += panel[i * panel_stride + k] * panel[j * panel_stride + k];
        sums[i * sums_stride + j] += total;
      });
}

/// One sweep per column eliminates it from the rows below, and leaves that row of the inverse in its place.
void DeviceBlas::invert_cholesky_factor(int size, double* matrix, int stride) const {
  const auto cross = allocate<Array<double>>("pivot_cross", size);
  for (Index k = 0; k < size; ++k) {
    Kokkos::parallel_for(
        "tamarack::pivot", Kokkos::RangePolicy<ExecutionSpace>(space_, 0, size), KOKKOS_LAMBDA(Index j) {
          const double entry = j < k ? matrix[k * stride + j] : matrix[j * stride + k];
          cross(j) = (j == k ? 1 : entry) / math::sqrt(matrix[k * stride + k]);
        });
    for_lower_triangle(
        "sweep", space_, k, size, KOKKOS_LAMBDA(Index i, Index j) {
          double& entry = matrix[i * stride + j];
          const double kept = j == k ? 0 : entry;
          entry = i == k ? cross(j) : kept - cross(i) * cross(j);
        });
  }
  space_.fence();
}

#endif

}  // namespace tamarack::internal
