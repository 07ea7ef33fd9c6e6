// The calls to cuBLAS and cuSOLVER, or to rocBLAS and rocSOLVER, and no logic: only a GPU can run them. On a CPU the
// team build has a stand-in with the same arguments. Here, as in those libraries, matrices are column-major.
#pragma once

#include "core/kokkos.hpp"

namespace tamarack::internal::vendor {

#if defined(TAMARACK_ENABLE_CUBLAS) || defined(TAMARACK_ENABLE_ROCBLAS) || defined(TAMARACK_STAND_IN_BLAS)
inline constexpr bool exists = true;
#else
inline constexpr bool exists = false;
#endif

// Every array is on the device, and every call is queued on the space's stream.

/// The upper triangle of C = AᵀA, where A is k × n.
void syrk(const ExecutionSpace& space, int n, int k, const double* a, int lda, double* c, int ldc);

/// All of C = AᵀA, for `count` matrices that lie a step apart.
void gemm_batched(const ExecutionSpace& space, int n, int k, const double* a, int lda, Index a_step, double* c, int ldc,
                  Index c_step, int count);

/// With A = UᵀU, replaces A by U and B by U⁻¹B. Both are n × n, with no gaps. `info` is 0 if A is positive definite.
void potrf_trsm(const ExecutionSpace& space, int n, double* a, double* b, int* info);
void potrf_trsm_batched(const ExecutionSpace& space, int n, double** a, double** b, int* info, int count);

}  // namespace tamarack::internal::vendor
