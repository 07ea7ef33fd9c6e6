#ifndef TAMARACK_TEAM_WORKERS

#include "core/small_matrices.hpp"

#include <algorithm>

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

}  // namespace tamarack::internal::small_matrices

#endif
