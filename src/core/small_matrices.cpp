#ifndef TAMARACK_TEAM_WORKERS

#include "core/small_matrices.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/lapack.hpp"
#include "core/registers.hpp"

namespace tamarack::internal::small_matrices {
namespace {

/// By halves, which keeps the chain of additions short.
template <int Lanes>
double sum_lanes(const double* lanes) {
  if constexpr (Lanes == 2) {
    return lanes[0] + lanes[1];
  } else {
    double halves[Lanes / 2];
#pragma omp simd
    for (int i = 0; i < Lanes / 2; ++i) halves[i] = lanes[i] + lanes[Lanes / 2 + i];
    return sum_lanes<Lanes / 2>(halves);
  }
}

/// In blocks of products of `Height` rows with `Width` others. Rows past the end repeat the last, and are not stored.
template <int Height, int Width>
void add_block_products(int size, int length, const double* panel, Index panel_stride, double* sums,
                        Index sums_stride) {
  const auto line = [=](int i) { return panel + std::min(i, size - 1) * panel_stride; };
  for (int top = 0; top < size; top += Height) {
    for (int left = 0; left < std::min(top + Height, size); left += Width) {
      Register products[Height][Width] = {};
      for (int k = 0; k < length; k += register_lanes) {
        Register others[Width];
        for (int j = 0; j < Width; ++j) others[j] = load_register(line(left + j) + k);
        for (int i = 0; i < Height; ++i) {
          const Register own = load_register(line(top + i) + k);
          for (int j = 0; j < Width; ++j) products[i][j] += own * others[j];
        }
      }
#pragma GCC unroll 8
      for (int i = 0; i < Height; ++i) {
#pragma GCC unroll 8
        for (int j = 0; j < Width; ++j) {
          if (top + i >= size || left + j > top + i) continue;
          double lanes[register_lanes];
          store_register(lanes, products[i][j]);
          sums[(top + i) * sums_stride + left + j] += sum_lanes<register_lanes>(lanes);
        }
      }
    }
  }
}

/// Row operations take [A, I] to [Lᵀ, L⁻¹]. A few rows at a time lose their share of all earlier rows, in registers.
class Elimination {
 public:
  explicit Elimination(int size)
      : size_(size),
        half_(round_up(size, width)),
        stride_(2 * half_ + 8),
        memory_(half_ * stride_ + 8),
        rows_(memory_.data() + (-reinterpret_cast<std::uintptr_t>(memory_.data()) / sizeof(double) % 8)) {}

  bool invert(double* matrix, Index stride) {
    for (int top = 0; top < size_; top += height) {
      const int count = std::min(height, size_ - top);
      for (int j = top; j < size_; ++j) {
        for (int i = top; i < top + count; ++i) row(i)[j] = matrix[j * stride + i];
      }
      for (int i = top; i < top + count; ++i) row(i)[half_ + i] = 1;
      for (int left = top / width * width; left < half_; left += width) subtract_earlier(top, 0, left);
      for (int left = 0; left < top; left += width) subtract_earlier(top, left, half_ + left);
      if (!finish_rows(top, count)) return false;
    }
    for (int i = 0; i < size_; ++i) std::copy_n(row(i) + half_, i + 1, matrix + i * stride);
    return true;
  }

 private:
  static constexpr int height = has_many_registers ? 8 : 4;
  static constexpr int width = 2 * register_lanes;

  [[nodiscard]] double* row(int i) const { return rows_ + i * stride_; }

  /// Rows before `first` are zero in these columns.
  void subtract_earlier(int top, int first, int left) const {
    Register sums[height][2] = {};
    for (int k = first; k < top; ++k) {
      const double* earlier = row(k);
      const Register low = load_register(earlier + left);
      const Register high = load_register(earlier + left + register_lanes);
      for (int i = 0; i < height; ++i) {
        sums[i][0] += earlier[top + i] * low;
        sums[i][1] += earlier[top + i] * high;
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < height; ++i) {
      double* own = row(top + i) + left;
      store_register(own, load_register(own) - sums[i][0]);
      store_register(own + register_lanes, load_register(own + register_lanes) - sums[i][1]);
    }
  }

  /// What lies left of Lᵀ's diagonal is never read.
  [[nodiscard]] bool finish_rows(int top, int count) const {
    const int first = top / register_lanes * register_lanes;
    for (int i = top; i < top + count; ++i) {
      double* own = row(i);
      double factors[height];
      double pivot = own[i];
      for (int k = top; k < i; ++k) {
        factors[k - top] = row(k)[i];
        pivot -= row(k)[i] * row(k)[i];
      }
      if (!(pivot > 0)) return false;
      const double share = 1 / std::sqrt(pivot);
      for (int j = first; j <= half_ + i; j += register_lanes) {
        Register values = load_register(own + j);
        for (int k = top; k < i; ++k) values -= factors[k - top] * load_register(row(k) + j);
        store_register(own + j, share * values);
      }
    }
    return true;
  }

  int size_;
  int half_;
  Index stride_;
  std::vector<double> memory_;
  double* rows_;  ///< on a cache line
};

}  // namespace

void add_products(int size, int length, const double* panel, int panel_stride, double* sums, int sums_stride) {
  constexpr int largest = has_many_registers ? 280 : 39;
  if (size > largest) return lapack::add_products(size, length, panel, panel_stride, sums, sums_stride);
  if constexpr (has_many_registers) {
    if (size > 48) return add_block_products<6, 4>(size, length, panel, panel_stride, sums, sums_stride);
  }
  add_block_products<3, 3>(size, length, panel, panel_stride, sums, sums_stride);
}

void multiply(MatrixView a, MatrixView b, double* result, int stride, bool add) {
  constexpr int height = 4;
  const Index down = a.is_transposed ? 1 : a.stride;
  const Index along = a.is_transposed ? a.stride : 1;
  for (Index top = 0; top < a.rows; top += height) {
    for (int left = 0; left < b.columns; left += register_lanes) {
      Register sums[height] = {};
      for (Index k = 0; k < a.columns; ++k) {
        const Register line = load_register(b.data + k * b.stride + left);
        for (int i = 0; i < height; ++i)
          sums[i] += a.data[std::min<Index>(top + i, a.rows - 1) * down + k * along] * line;
      }
#pragma GCC unroll 4
      for (int i = 0; i < height; ++i) {
        if (top + i >= a.rows) continue;
        double* place = result + (top + i) * stride + left;
        store_register(place, add ? load_register(place) + sums[i] : sums[i]);
      }
    }
  }
}

bool invert_cholesky_factor(int size, double* matrix, int stride) {
  // Without wide registers, LAPACK's own choice of instructions gains more.
  constexpr int largest = register_lanes >= 4 ? 400 : 0;
  return size > largest ? lapack::invert_cholesky_factor(size, matrix, stride)
                        : Elimination(size).invert(matrix, stride);
}

}  // namespace tamarack::internal::small_matrices

#endif
