// A CPU multiplies several times as fast as it stores. So where many rows have the same start, they are taken together,
// and their products meet in registers.
#include "passes/octet_products.hpp"

#ifndef TAMARACK_TEAM_WORKERS

#include <numeric>

#include "core/registers.hpp"

namespace tamarack::internal {
namespace {

/// A tile's rows in the order of their starts.
struct RowsByStart {
  static constexpr int most_rows = 512;
  static constexpr int least_each = 5;  ///< on average, for the order to pay

  int count;
  std::array<int, most_rows / least_each> ends;
  std::array<std::int16_t, most_rows> rows;

  RowsByStart(const int* starts, int start_count, int row_count) : count(start_count) {
    if (std::is_sorted(starts, starts + row_count)) {
      for (int start = 0; start < count; ++start)
        ends[start] = std::upper_bound(starts, starts + row_count, start) - starts;
      std::iota(rows.begin(), rows.begin() + row_count, 0);
      return;
    }
    std::fill_n(ends.begin(), count, 0);
    for (int row = 0; row < row_count; ++row) ++ends[starts[row]];
    std::exclusive_scan(ends.begin(), ends.begin() + count, ends.begin(), 0);
    for (int row = 0; row < row_count; ++row) rows[ends[starts[row]]++] = static_cast<std::int16_t>(row);
  }
};

/// For `Count` octets from `first` on.
template <int Width, int Count>
void add_in_order(const OctetProducts& all, Index first, const double* values, const RowsByStart& order, double* sums) {
  constexpr int parts = lane_count / register_lanes;
  const Index stride = all.stride;
  const Octet* octets = all.octets + first * stride;
  for (int start = 0, next = 0; start < order.count; ++start) {
    if (next == order.ends[start]) continue;
    Register totals[Width][Count * parts] = {};
    for (const int end = order.ends[start]; next < end; ++next) {
      const Index row = order.rows[next];
      for (Index j = 0; j < Index{Count} * parts; ++j) {
        const Register dense = load_register(octets[j / parts * stride + row].lane + j % parts * register_lanes);
        for (Index i = 0; i < Width; ++i) totals[i][j] += values[i * stride + row] * dense;
      }
    }
    for (Index i = 0; i < Width; ++i) {
      double* line = sums + (start + i) * all.sums_stride + first * lane_count;
      for (Index j = 0; j < Index{Count} * parts; ++j)
        store_register(line + j * register_lanes, load_register(line + j * register_lanes) + totals[i][j]);
    }
  }
}

template <int Width>
void add_in_order(const OctetProducts& all, const double* values, const RowsByStart& order, double* sums) {
  constexpr int most = has_many_registers || Width == 1 ? 4 : 1;
  for (int first = 0; first < all.count; first += most) {
    with_width(lesser(most, all.count - first), [&](auto count) {
      if constexpr (count() <= most) add_in_order<Width, count()>(all, first, values, order, sums);
    });
  }
}

template <int Width>
void add_by_row(const OctetProducts all, const double* values, const int* starts, double* sums) {
  for (int row = 0; row < all.rows; ++row) {
    double factors[Width];
    for (int i = 0; i < Width; ++i) factors[i] = values[i * all.stride + row];
    double* lines = sums + starts[row] * all.sums_stride;
    for (Index j = 0; j < all.count; ++j) {
      const Octet octet = all.octets[j * all.stride + row];
      for (int i = 0; i < Width; ++i) add_scaled(lines + j * lane_count + i * all.sums_stride, factors[i], octet);
    }
  }
}

}  // namespace

void OctetProducts::add(const double* values, int width, const int* starts, int start_count, double* sums) const {
  const auto for_pieces = [&](const auto& body) {
    for (int done = 0; done < width; done += Piece::widest)
      with_width(width - done, [&](auto own) { body(own, values + done * stride, sums + done * sums_stride); });
  };
  if (rows > RowsByStart::most_rows || start_count > rows / RowsByStart::least_each ||
      (width * count < 3 && start_count > 1))
    return for_pieces(
        [&](auto own, const double* piece, double* lines) { add_by_row<own()>(*this, piece, starts, lines); });
  const RowsByStart order(starts, start_count, rows);
  for_pieces([&](auto own, const double* piece, double* lines) { add_in_order<own()>(*this, piece, order, lines); });
}

}  // namespace tamarack::internal

#endif
