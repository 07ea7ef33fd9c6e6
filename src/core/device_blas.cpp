#ifdef TAMARACK_TEAM_WORKERS

#include "core/device_blas.hpp"

// The order matters: each Impl header needs its Decl.
// clang-format off
#include <KokkosBatched_Vector.hpp>
#include <KokkosBatched_Gemm_Decl.hpp>
#include <KokkosBatched_Gemm_Serial_Impl.hpp>
#include <KokkosBatched_Gemm_Team_Impl.hpp>
// clang-format on

#include "core/device_loops.hpp"

namespace tamarack::internal::device_blas {
namespace {

/// From this size one matrix fills the device, so the vendor takes them in turn.
constexpr int smallest_alone = 512;
/// From this size, a matrix is too much for one team.
constexpr int smallest_for_device = 256;

/// Without the vendor, a team takes one block of one result.
struct SquareTask : WithoutScratch {
  static constexpr int block = 32;
  using Block = Kokkos::View<double**, Kokkos::LayoutStride, MemorySpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

  int size;
  int length;
  Stack panels;
  Stack results;

  [[nodiscard]] KOKKOS_FUNCTION Index blocks() const { return divide_up(size, block); }

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    namespace batched = KokkosBatched;
    const Index matrix = item / blocks() / blocks();
    const Index top = item / blocks() % blocks() * block;
    const Index left = item % blocks() * block;
    if (left > top) return;
    const auto rows = lesser<Index>(block, size - top);
    const auto columns = lesser<Index>(block, size - left);
    const Block a(&panels(matrix, top, 0), Kokkos::LayoutStride(rows, panels.stride, length, 1));
    const Block b(&panels(matrix, left, 0), Kokkos::LayoutStride(columns, panels.stride, length, 1));
    const Block c(&results(matrix, top, left), Kokkos::LayoutStride(rows, results.stride, columns, 1));
    batched::TeamGemm<Worker::Member, batched::Trans::NoTranspose, batched::Trans::Transpose,
                      batched::Algo::Gemm::Unblocked>::invoke(worker.member, 1.0, a, b, 0.0, c);
  }
};

/// Sweep k eliminates column k from the rows below, and leaves row k of L⁻¹ in its place. `entry(i, j)` is the matrix.
struct Sweep {
  Index k;

  /// Entry j of the cross through the pivot: L⁻¹'s row up to it, and L's column after it.
  template <class Entry>
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double cross(const Entry& entry, Index j) const {
    return (j == k ? 1 : entry(greater(j, k), lesser(j, k))) / math::sqrt(entry(k, k));
  }

  /// For i ≥ k.
  KOKKOS_INLINE_FUNCTION void update(double& entry, const double* crosses, Index i, Index j) const {
    const double kept = j == k ? 0 : entry;
    entry = i == k ? crosses[j] : kept - crosses[i] * crosses[j];
  }
};

/// A team sweeps one matrix, packed in its shared memory if it fits there.
struct SweepTask {
  Matrix<double> matrices;
  Array<Index> members;
  int size;
  Index stride;
  bool is_shared;

  [[nodiscard]] KOKKOS_FUNCTION static constexpr int length(int size) { return size + size * (size + 1) / 2; }

  KOKKOS_FUNCTION double* scratch(Arena& arena) const { return arena.take<double>(is_shared ? 0 : length(size)); }

  KOKKOS_FUNCTION void operator()(const Worker& worker, double* own, Index item) const {
    double* matrix = row_of(matrices, members(item));
    double* crosses = is_shared ? worker.shared(length(size)) : own;
    const auto entry = [packed = crosses + size](Index i, Index j) -> double& { return packed[i * (i + 1) / 2 + j]; };
    worker.grid(size, size, [&](int i, int j) {
      if (j <= i) entry(i, j) = matrix[i * stride + j];
    });
    for (int k = 0; k < size; ++k) {
      const Sweep sweep{k};
      worker.lanes(size, [&](int j) { crosses[j] = sweep.cross(entry, j); });
      worker.grid(size - k, size, [&](int below, int j) {
        if (j <= k + below) sweep.update(entry(k + below, j), crosses, k + below, j);
      });
    }
    worker.grid(size, size, [&](int i, int j) {
      if (j <= i) matrix[i * stride + j] = entry(i, j);
    });
  }
};

/// Some of the listed matrices.
struct Listed {
  Matrix<double> matrices;
  const Index* members;
  Index count;
  int size;
  Index stride;

  KOKKOS_INLINE_FUNCTION double& operator()(Index item, Index i, Index j) const {
    return row_of(matrices, members[item])[i * stride + j];
  }
};

void sweep_on_device(Workers& workers, const Listed& all) {
  const Index size = all.size;
  const Index bytes = all.count * size * Index{sizeof(double)};
  auto* crosses = workers.room(bytes).take<double>(all.count * size);
  for (Index k = 0; k < size; ++k) {
    const Sweep sweep{k};
    for_threads(
        "pivot", workers.space(), all.count * size, KOKKOS_LAMBDA(Index at) {
          crosses[at] = sweep.cross([&](Index i, Index j) { return all(at / size, i, j); }, at % size);
        });
    for_lower_triangles(
        "sweep", workers.space(), all.count, {k, size},
        KOKKOS_LAMBDA(Index item, Index i, Index j) { sweep.update(all(item, i, j), crosses + item * size, i, j); });
  }
}

/// What the vendor works on. It gets copies, since it makes no promise to spare the other triangle.
struct VendorCopies {
  Stack factors;
  Stack inverses;
  double** factor_list;
  double** inverse_list;
  int* failures;

  VendorCopies(Arena& arena, Index count, int size)
      : factors{arena.take<double>(count * step(size)), size, step(size)},
        inverses{arena.take<double>(count * step(size)), size, step(size)},
        factor_list(arena.take<double*>(count)),
        inverse_list(arena.take<double*>(count)),
        failures(arena.take<int>(count)) {}

  static Index step(int size) { return round_up(Index{size} * size, lane_count); }

  static Index bytes(Index count, int size) {
    Arena measure;
    static_cast<void>(VendorCopies(measure, count, size));
    return measure.bytes();
  }
};

/// A row-major lower triangle is the upper one to the vendor.
void invert_by_vendor(Workers& workers, const Listed& some) {
  const ExecutionSpace& space = workers.space();
  const int size = some.size;
  Arena room = workers.room(VendorCopies::bytes(some.count, size));
  const VendorCopies own(room, some.count, size);
  for_lower_triangles(
      "copy_systems", space, some.count, {0, size}, KOKKOS_LAMBDA(Index item, Index i, Index j) {
        own.factors(item, i, j) = own.factors(item, j, i) = some(item, i, j);
        own.inverses(item, i, j) = own.inverses(item, j, i) = i == j ? 1 : 0;
        if (i > 0) return;
        own.factor_list[item] = &own.factors(item, 0, 0);
        own.inverse_list[item] = &own.inverses(item, 0, 0);
      });
  if constexpr (vendor::exists) {
    Kokkos::Profiling::pushRegion("tamarack::vendor_cholesky");
    if (size < smallest_alone && some.count > 1) {
      vendor::potrf_trsm_batched(space, size, own.factor_list, own.inverse_list, own.failures,
                                 static_cast<int>(some.count));
    } else {
      for (Index item = 0; item < some.count; ++item)
        vendor::potrf_trsm(space, size, &own.factors(item, 0, 0), &own.inverses(item, 0, 0), own.failures + item);
    }
    Kokkos::Profiling::popRegion();
  }
  for_lower_triangles(
      "copy_inverses", space, some.count, {0, size}, KOKKOS_LAMBDA(Index item, Index i, Index j) {
        some(item, i, j) = own.failures[item] == 0 ? own.inverses(item, i, j) : missing;
      });
}

}  // namespace

void square(Workers& workers, Index count, int size, int length, Stack panels, Stack results, bool with_vendor) {
  if (!vendor::exists || !with_vendor) {
    const SquareTask task{{}, size, length, panels, results};
    return workers.run("square", count * task.blocks() * task.blocks(), task);
  }
  if constexpr (vendor::exists) {
    Kokkos::Profiling::pushRegion("tamarack::vendor_square");
    if (size < smallest_alone) {
      vendor::gemm_batched(workers.space(), size, length, panels.data, panels.stride, panels.step, results.data,
                           results.stride, results.step, static_cast<int>(count));
    } else {
      for (Index i = 0; i < count; ++i)
        vendor::syrk(workers.space(), size, length, &panels(i, 0, 0), panels.stride, &results(i, 0, 0), results.stride);
    }
    Kokkos::Profiling::popRegion();
  }
}

void invert_cholesky_factors(Workers& workers, const Matrix<double>& matrices, const Array<Index>& members, int size,
                             int stride, bool with_vendor) {
  const auto count = static_cast<Index>(members.size());
  const bool has_vendor = vendor::exists && with_vendor;
  const bool is_shared = size < smallest_for_device && SweepTask::length(size) <= TeamShape::most_shared();
  if (is_shared || (!has_vendor && size < smallest_for_device)) {
    TeamShape shape = TeamShape::for_matrices(size);
    shape.shared = is_shared ? SweepTask::length(size) : 0;
    return workers.run("cholesky", count, SweepTask{matrices, members, size, stride, is_shared}, shape);
  }
  const Index round = workers.round_size(has_vendor ? VendorCopies::bytes(1, size) : size * Index{sizeof(double)});
  for (Index first = 0; first < count; first += round) {
    const Listed some{matrices, members.data() + first, std::min(round, count - first), size, stride};
    has_vendor ? invert_by_vendor(workers, some) : sweep_on_device(workers, some);
  }
}

}  // namespace tamarack::internal::device_blas

#endif
