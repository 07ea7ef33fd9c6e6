#include "core/vendor_blas.hpp"

#if defined(TAMARACK_ENABLE_CUBLAS)
#include <cublas_v2.h>
#include <cusolverDn.h>
#elif defined(TAMARACK_ENABLE_ROCBLAS)
#define ROCBLAS_NO_DEPRECATED_WARNINGS  // of rocblas_set_atomics_mode, whose default is to change
#include <rocblas/rocblas.h>
#include <rocsolver/rocsolver.h>
#endif

#if defined(TAMARACK_ENABLE_CUBLAS) || defined(TAMARACK_ENABLE_ROCBLAS)

#include <memory>

#include <tamarack/error.hpp>

#include "core/arena.hpp"

namespace tamarack::internal::vendor {
namespace {

constexpr double one = 1;
constexpr double zero = 0;

/// Success is 0 in all four libraries.
template <class Status>
void check(Status status, const std::string& call) {
  if (status != 0) throw Error(call + " failed with status " + std::to_string(status));
}

/// Handles take long to make, so a device keeps its own until Kokkos stops.
template <class Handles>
Handles& kept_for(int device) {
  // Never destroyed: at exit the driver may have gone.
  static auto& all = *new std::vector<std::unique_ptr<Handles>>;
  if (all.empty()) Kokkos::push_finalize_hook([] { all.clear(); });
  while (std::ssize(all) <= device) all.push_back(std::make_unique<Handles>());
  return *all[device];
}

}  // namespace

#ifdef TAMARACK_ENABLE_CUBLAS

namespace {

struct Handles {
  cublasHandle_t blas = nullptr;
  cusolverDnHandle_t solver = nullptr;
  Buffer<double> work;

  ~Handles() {
    if (solver != nullptr) cusolverDnDestroy(solver);
    if (blas != nullptr) cublasDestroy(blas);
  }
};

Handles& handles(const ExecutionSpace& space) {
  Handles& own = kept_for<Handles>(space.cuda_device());
  if (own.blas == nullptr) check(cublasCreate(&own.blas), "cublasCreate");
  check(cublasSetStream(own.blas, space.cuda_stream()), "cublasSetStream");
  return own;
}

/// Small systems never need cuSOLVER, which is slow to start.
Handles& handles_with_solver(const ExecutionSpace& space) {
  Handles& own = handles(space);
  if (own.solver == nullptr) check(cusolverDnCreate(&own.solver), "cusolverDnCreate");
  check(cusolverDnSetStream(own.solver, space.cuda_stream()), "cusolverDnSetStream");
  return own;
}

constexpr auto upper = CUBLAS_FILL_MODE_UPPER;

}  // namespace

void syrk(const ExecutionSpace& space, int n, int k, const double* a, int lda, double* c, int ldc) {
  check(cublasDsyrk(handles(space).blas, upper, CUBLAS_OP_T, n, k, &one, a, lda, &zero, c, ldc), "cublasDsyrk");
}

void gemm_batched(const ExecutionSpace& space, int n, int k, const double* a, int lda, Index a_step, double* c, int ldc,
                  Index c_step, int count) {
  check(cublasDgemmStridedBatched(handles(space).blas, CUBLAS_OP_T, CUBLAS_OP_N, n, n, k, &one, a, lda, a_step, a, lda,
                                  a_step, &zero, c, ldc, c_step, count),
        "cublasDgemmStridedBatched");
}

void potrf_trsm(const ExecutionSpace& space, int n, double* a, double* b, int* info) {
  Handles& own = handles_with_solver(space);
  int length = 0;
  check(cusolverDnDpotrf_bufferSize(own.solver, upper, n, a, n, &length), "cusolverDnDpotrf_bufferSize");
  check(cusolverDnDpotrf(own.solver, upper, n, a, n, own.work.reserve(length), length, info), "cusolverDnDpotrf");
  check(cublasDtrsm(own.blas, CUBLAS_SIDE_LEFT, upper, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n, n, &one, a, n, b, n),
        "cublasDtrsm");
}

void potrf_trsm_batched(const ExecutionSpace& space, int n, double** a, double** b, int* info, int count) {
  const Handles& own = handles_with_solver(space);
  check(cusolverDnDpotrfBatched(own.solver, upper, n, a, n, info, count), "cusolverDnDpotrfBatched");
  check(cublasDtrsmBatched(own.blas, CUBLAS_SIDE_LEFT, upper, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, n, n, &one, a, n, b, n,
                           count),
        "cublasDtrsmBatched");
}

#else

namespace {

struct Handle {
  rocblas_handle blas = nullptr;

  ~Handle() {
    if (blas != nullptr) rocblas_destroy_handle(blas);
  }
};

rocblas_handle handle(const ExecutionSpace& space) {
  Handle& own = kept_for<Handle>(space.hip_device());
  if (own.blas == nullptr) check(rocblas_create_handle(&own.blas), "rocblas_create_handle");
  // By default rocBLAS may sum in any order.
  check(rocblas_set_atomics_mode(own.blas, rocblas_atomics_not_allowed), "rocblas_set_atomics_mode");
  check(rocblas_set_stream(own.blas, space.hip_stream()), "rocblas_set_stream");
  return own.blas;
}

constexpr auto upper = rocblas_fill_upper;
constexpr auto plain = rocblas_operation_none;
constexpr auto transposed = rocblas_operation_transpose;

}  // namespace

void syrk(const ExecutionSpace& space, int n, int k, const double* a, int lda, double* c, int ldc) {
  check(rocblas_dsyrk(handle(space), upper, transposed, n, k, &one, a, lda, &zero, c, ldc), "rocblas_dsyrk");
}

void gemm_batched(const ExecutionSpace& space, int n, int k, const double* a, int lda, Index a_step, double* c, int ldc,
                  Index c_step, int count) {
  check(rocblas_dgemm_strided_batched(handle(space), transposed, plain, n, n, k, &one, a, lda, a_step, a, lda, a_step,
                                      &zero, c, ldc, c_step, count),
        "rocblas_dgemm_strided_batched");
}

void potrf_trsm(const ExecutionSpace& space, int n, double* a, double* b, int* info) {
  rocblas_handle own = handle(space);
  check(rocsolver_dpotrf(own, upper, n, a, n, info), "rocsolver_dpotrf");
  check(rocblas_dtrsm(own, rocblas_side_left, upper, plain, rocblas_diagonal_non_unit, n, n, &one, a, n, b, n),
        "rocblas_dtrsm");
}

void potrf_trsm_batched(const ExecutionSpace& space, int n, double** a, double** b, int* info, int count) {
  rocblas_handle own = handle(space);
  check(rocsolver_dpotrf_batched(own, upper, n, a, n, info, count), "rocsolver_dpotrf_batched");
  check(rocblas_dtrsm_batched(own, rocblas_side_left, upper, plain, rocblas_diagonal_non_unit, n, n, &one, a, n, b, n,
                              count),
        "rocblas_dtrsm_batched");
}

#endif

}  // namespace tamarack::internal::vendor

#endif
