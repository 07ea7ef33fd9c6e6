// Triangular algebra for one CPU thread, on matrices of up to a few hundred rows. There LAPACK spends most of its time
// in vector operations, at a fraction of the speed of these loops, which keep a block of the result in registers.
// Rows are `side` apart, a multiple of `lane_count`.
#pragma once

#ifndef TAMARACK_TEAM_WORKERS

#include "core/dense.hpp"
#include "core/registers.hpp"

namespace tamarack::internal {

/// Past this size the columns that a block reads leave the cache, and BLAS is faster. It is so far sooner in a
/// build without wide registers, since it chooses its instructions as it runs.
inline constexpr int largest_in_registers = register_lanes >= 4 ? 400 : 63;

/// `height` rows by `lane_count` columns.
class RegisterBlock {
 public:
  static constexpr int height = register_lanes;

  [[gnu::always_inline]] void load(const double* corner, Index side) {
    for_registers([&](int i, int j) { rows_[i][j] = load_register(corner + i * side + j * height); });
  }

  [[gnu::always_inline]] void store(double* corner, Index side) const {
    for_registers([&](int i, int j) { store_register(corner + i * side + j * height, rows_[i][j]); });
  }

  /// Adds sign·leftᵀ·right, over some rows of both.
  template <int Sign>
  [[gnu::always_inline]] void add_products(const double* left, const double* right, Span rows, Index side) {
    for (Index k = rows.begin * side; k < rows.end * side; k += side)
      for_registers([&](int i, int j) { rows_[i][j] += Sign * left[k + i] * load_register(right + k + j * height); });
  }

  /// Multiplies by the inverse of upperᵀ, whose diagonal has these reciprocals.
  [[gnu::always_inline]] void solve(const double* upper, const double* reciprocals, Index side) {
    for_registers([&](int i, int j) {
#pragma GCC unroll 8
      for (int k = 0; k < i; ++k) rows_[i][j] -= upper[k * side + i] * rows_[k][j];
      rows_[i][j] *= reciprocals[i];
    });
  }

 private:
  static constexpr int width = lane_count / height;

  template <class Body>
  [[gnu::always_inline]] static void for_registers(const Body& body) {
#pragma GCC unroll 8
    for (int i = 0; i < lane_count; ++i) body(i / width, i % width);
  }

  Register rows_[height][width] = {};
};

/// Factors a block on the diagonal as UᵀU, in its upper triangle.
inline void factor_diagonal_block(double* block, Index side, double* reciprocals) {
  for (int i = 0; i < RegisterBlock::height; ++i) {
    double* row = block + i * side;
    reciprocals[i] = 1 / std::sqrt(row[i]);
    for (int j = i; j < RegisterBlock::height; ++j) row[j] *= reciprocals[i];
    for (int k = i + 1; k < RegisterBlock::height; ++k) {
      for (int j = k; j < RegisterBlock::height; ++j) block[k * side + j] -= row[k] * row[j];
    }
  }
}

/// Replaces the lower triangle of A = LLᵀ by L⁻¹, which is not finite unless A is positive definite. Eliminating in
/// [A, I] gives [Lᵀ, L⁻¹] row by row. `spare` holds two matrices.
inline void invert_factor_in_registers(int size, Index side, double* matrix, double* spare) {
  constexpr int height = RegisterBlock::height;
  const Index padded = round_up(size, lane_count);
  double* upper = spare;
  double* inverse = spare + side * side;
  for (Index i = 0; i < padded; ++i) {
    std::fill_n(upper + i * side + padded - lane_count, lane_count, 0);
    std::fill_n(upper + i * side + i / lane_count * lane_count, lane_count, 0);
    upper[i * side + i] = 1;
  }
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i <= j; ++i) upper[i * side + j] = matrix[j * side + i];
  }
  for (Index top = 0; top < size; top += height) {
    const Index first = top / lane_count * lane_count;
    double diagonal[height * lane_count] = {};
    double reciprocals[height] = {};
    const double* factor = diagonal + top - first;
    for (Index left = first; left < padded; left += lane_count) {
      RegisterBlock block;
      block.load(upper + top * side + left, side);
      block.add_products<-1>(upper + top, upper + left, {0, top}, side);
      if (left == first) {
        block.store(diagonal, lane_count);
        factor_diagonal_block(diagonal + top - first, lane_count, reciprocals);
      }
      block.solve(factor, reciprocals, lane_count);
      block.store(upper + top * side + left, side);
    }
    double identity[height * lane_count] = {};
    for (int i = 0; i < height; ++i) identity[i * (lane_count + 1) + top - first] = 1;
    for (Index left = 0; left <= first; left += lane_count) {
      RegisterBlock block;
      if (left == first) block.load(identity, lane_count);
      block.add_products<-1>(upper + top, inverse + left, {left, top}, side);
      block.solve(factor, reciprocals, lane_count);
      block.store(inverse + top * side + left, side);
    }
  }
  for (Index i = 0; i < size; ++i) std::copy_n(inverse + i * side, i + 1, matrix + i * side);
}

/// result = lowerᵀ·lower, in both triangles, for the lower triangle of a matrix. `spare` holds another.
inline void square_lower_in_registers(int size, Index side, const double* lower, double* result, double* spare) {
  for (Index i = 0; i < size; ++i)
    std::fill(std::copy_n(lower + i * side, i + 1, spare + i * side), spare + i * side + round_up(i + 1, lane_count),
              0);
  for (Index top = 0; top < size; top += RegisterBlock::height) {
    for (Index left = 0; left <= top; left += lane_count) {
      RegisterBlock block;
      block.add_products<1>(spare + top, spare + left, {top, size}, side);
      block.store(result + top * side + left, side);
    }
  }
  mirror_lower(Worker{}, size, side, result);
}

}  // namespace tamarack::internal

#endif
