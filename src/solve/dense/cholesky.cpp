// Kokkos Kernels has no Cholesky, so this one is built by panels from its batched Gemm and Trsm. A CPU thread runs it
// on several matrices at once, one per SIMD lane. Large matrices go to LAPACK, and teams have forms of their own.
#include "solve/dense/steps.hpp"

#ifdef TAMARACK_TEAM_WORKERS

#include "core/device_blas.hpp"

namespace tamarack::internal {

void invert_cholesky_factors(Workers& workers, const Matrix<double>& matrices, const Array<Index>& members, int size,
                             int stride) {
  device_blas::invert_cholesky_factors(workers, matrices, members, size, stride);
}

}  // namespace tamarack::internal

#else

// The order matters: each Impl header needs its Decl.
// clang-format off
#include <KokkosBatched_Vector.hpp>
#include <KokkosBatched_Gemm_Decl.hpp>
#include <KokkosBatched_Gemm_Serial_Impl.hpp>
#include <KokkosBatched_Trsm_Decl.hpp>
#include <KokkosBatched_Trsm_Serial_Impl.hpp>
// clang-format on

#include "core/small_matrices.hpp"

namespace tamarack::internal {
namespace {

namespace batched = KokkosBatched;
using Plain = batched::Trans::NoTranspose;
using Transposed = batched::Trans::Transpose;
using Lower = batched::Uplo::Lower;
using Left = batched::Side::Left;
using NonUnit = batched::Diag::NonUnit;

constexpr int pack_width = batched::DefaultVectorLength<double, Kokkos::HostSpace>::value;
using Pack = batched::Vector<batched::SIMD<double>, pack_width>;
double& lane(Pack& pack, int index) { return pack[index]; }

using PackBlock = Kokkos::View<Pack**, Kokkos::LayoutStride, MemorySpace, Kokkos::MemoryTraits<Kokkos::Unmanaged> >;

/// c -= a·bᵀ
void subtract_product(const PackBlock& a, const PackBlock& b, const PackBlock& c) {
  batched::SerialGemm<Plain, Transposed, batched::Algo::Gemm::Blocked>::invoke(-1.0, a, b, 1.0, c);
}

/// b = lower⁻¹·b
void solve_lower(const PackBlock& lower, const PackBlock& b) {
  batched::SerialTrsm<Left, Lower, Plain, NonUnit, batched::Algo::Trsm::Blocked>::invoke(1.0, lower, b);
}

struct BatchedTask {
  static constexpr int panel = 4;
  Matrix<double> matrices;
  Array<Index> members;
  int size;
  Index stride;

  struct Scratch {
    Pack* factor;
    Pack* inverse;
  };

  Scratch scratch(Arena& arena) const {
    return {arena.take<Pack>(Index{size} * size), arena.take<Pack>(Index{size} * size)};
  }

  PackBlock block(Pack* matrix, int top, int left, int rows, int columns) const {
    return PackBlock(matrix + Index{top} * size + left, Kokkos::LayoutStride(rows, size, columns, 1));
  }

  void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Index n = size;
    const Index first = item * pack_width;
    const int used = static_cast<int>(lesser<Index>(pack_width, static_cast<Index>(members.size()) - first));
    double* own[pack_width];
    for (int k = 0; k < pack_width; ++k) own[k] = row_of(matrices, members(first + lesser(k, used - 1)));

    worker.each(size, [&](int i) {
      for (int j = 0; j < size; ++j) {
        scratch.inverse[i * n + j] = i == j ? 1.0 : 0.0;
        scratch.factor[i * n + j] = 0.0;
        for (int k = 0; j <= i && k < pack_width; ++k) lane(scratch.factor[i * n + j], k) = own[k][i * stride + j];
      }
    });
    factor(worker, scratch.factor);
    for (int left = 0; left < size; left += panel) {
      solve_lower(block(scratch.factor, left, left, size - left, size - left),
                  block(scratch.inverse, left, left, size - left, lesser(panel, size - left)));
    }
    worker.each(size, [&](int i) {
      for (int k = 0; k < used; ++k) {
        for (int j = 0; j <= i; ++j) own[k][i * stride + j] = lane(scratch.inverse[i * n + j], k);
      }
    });
  }

  void factor(const Worker& worker, Pack* matrix) const {
    const Index n = size;
    for (int left = 0; left < size; left += panel) {
      const int width = lesser(panel, size - left);
      if (left > 0) {
        subtract_product(block(matrix, left, 0, size - left, left), block(matrix, left, 0, width, left),
                         block(matrix, left, left, size - left, width));
      }
      Pack* corner = matrix + left * n + left;
      worker.once([=] { factor_corner(corner, n, width); });
      const int below = size - left - width;
      if (below == 0) return;
      const PackBlock rest_transposed(corner + width * n, Kokkos::LayoutStride(width, 1, below, size));
      solve_lower(block(matrix, left, left, width, width), rest_transposed);
    }
  }

  static void factor_corner(Pack* corner, Index n, int width) {
    for (int j = 0; j < width; ++j) {
      for (int i = j; i < width; ++i) {
        Pack& entry = corner[i * n + j];
        for (int k = 0; k < j; ++k) entry -= corner[i * n + k] * corner[j * n + k];
        if (i > j) entry /= corner[j * n + j];
        for (int k = 0; i == j && k < pack_width; ++k) lane(entry, k) = math::sqrt(lane(entry, k));
      }
    }
  }
};

struct LapackTask : WithoutScratch {
  /// From this size a pack of matrices leaves the cache, and one at a time is faster.
  static constexpr int smallest = 40;
  /// From this size LAPACK's own threads pay.
  static constexpr int smallest_threaded = 512;
  Matrix<double> matrices;
  Array<Index> members;
  int size;
  int stride;

  void operator()(const Worker& /*worker*/, Scratch /*scratch*/, Index item) const {
    double* matrix = row_of(matrices, members(item));
    if (!small_matrices::invert_cholesky_factor(size, matrix, stride)) matrix[0] = missing;
  }
};

}  // namespace

void invert_cholesky_factors(Workers& workers, const Matrix<double>& matrices, const Array<Index>& members, int size,
                             int stride) {
  const auto count = static_cast<Index>(members.size());
  if (size >= LapackTask::smallest) {
    const LapackTask task{{}, matrices, members, size, stride};
    if (size < LapackTask::smallest_threaded || count >= workers.count()) return workers.run("cholesky", count, task);
    for (Index item = 0; item < count; ++item) task({}, {}, item);
    return;
  }
  workers.run("batched_cholesky", divide_up(count, pack_width), BatchedTask{matrices, members, size, stride});
}

}  // namespace tamarack::internal

#endif
