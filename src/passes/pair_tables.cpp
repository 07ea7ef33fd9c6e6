#ifndef TAMARACK_TEAM_WORKERS

#include "passes/pair_tables.hpp"

#ifdef __AVX512F__
#include <immintrin.h>
#endif

#include "core/registers.hpp"

namespace tamarack::internal {
namespace {

constexpr int quad_size = Piece::widest;
constexpr int block_registers = PairTables::block / register_lanes;

/// Register `part` of a block whose entries are `quad[entry / 4]`, or with `Across` `quad[entry % 4]`.
template <bool Across>
Register spread_quad(const double* quad, int part) {
#ifdef __AVX512F__
  if (Across) return _mm512_maskz_broadcast_f64x4(0xff, _mm256_load_pd(quad));
  return _mm512_mask_broadcastsd_pd(_mm512_set1_pd(quad[2 * Index{part}]), 0xf0,
                                    _mm_load_sd(quad + 2 * Index{part} + 1));
#else
  const int first = part * register_lanes;
  return Across ? load_register(quad + first % quad_size) : quad[first / quad_size] - Register{};
#endif
}

}  // namespace

void PairTables::add(int index, int rows, Index stride, const double* quads, const int* starts) const {
  const Piece piece = order.pieces(index);
  const Index line_size = block * (piece.first_start + 1);
  double* table = blocks + block * piece.first_block;
  for (int row = 0; row < rows; ++row) {
    Register own[block_registers];
    for (int i = 0; i < block_registers; ++i)
      own[i] = spread_quad<false>(quads + (index * stride + row) * quad_size, i);
    double* line = table + line_size * (starts[index * stride + row] - piece.first_start);
    const auto add_block = [&](Index other, double* place) {
      for (Index i = 0; i < block_registers; ++i) {
        const Register across = spread_quad<true>(quads + (other * stride + row) * quad_size, static_cast<int>(i));
        store_register(place + i * register_lanes, load_register(place + i * register_lanes) + own[i] * across);
      }
    };
    for (int other = 0; other < index; ++other) add_block(other, line + block * starts[other * stride + row]);
    add_block(index, line + line_size - block);
  }
}

void PairTables::fold(std::uint64_t pieces, double* sums, Index sums_stride) const {
  const auto is_wanted = [=](int index) { return (pieces >> index & 1U) != 0; };
  for (int index = order.dense_pieces; index < order.wide_pieces; ++index) {
    const Piece piece = order.pieces(index);
    for (int other = 0; other <= index; ++other) {
      if (!is_wanted(index) && !is_wanted(other)) continue;
      const Piece across = order.pieces(other);
      for (int column = 0; column < (other == index ? 1 : across.starts); ++column) {
        for (Index start = 0; start < piece.starts; ++start) {
          double* own =
              blocks + block * (piece.first_block + start * (piece.first_start + 1) + across.first_start + column);
          double* place =
              sums + (piece.position + start) * sums_stride + across.position + (other == index ? start : column);
          for (Index i = 0; i < piece.width; ++i)
            Worker::inner(quad_size, [=](int j) { place[i * sums_stride + j] += own[i * quad_size + j]; });
          std::fill_n(own, block, 0.0);
        }
      }
    }
  }
}

}  // namespace tamarack::internal

#endif
