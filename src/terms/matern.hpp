// The Matérn kernel of any order ν, as a function of q = γr². Devices have no Bessel function, so it is tabulated on
// the host: polynomials on pieces that split each octave of q evenly, which follow its cusp at 0 to full accuracy.
#pragma once

#include <vector>

#include "core/dual.hpp"

namespace tamarack::internal {

struct MaternTable {
  static constexpr int terms = 10;
  static constexpr unsigned piece_bits = 3;
  static constexpr unsigned shift = 52 - piece_bits;
  static constexpr double least = 0x1p-120;  ///< below this, two points in u are one

  static std::vector<double> build(double order);

  /// A double's leading bits number its piece.
  KOKKOS_INLINE_FUNCTION static Index piece_of(double q) {
    return static_cast<Index>(bits_of(q) >> shift) - static_cast<Index>(bits_of(least) >> shift);
  }

  KOKKOS_INLINE_FUNCTION static double edge_of(Index piece) {
    return from_bits(bits_of(least) + (static_cast<std::uint64_t>(piece) << shift));
  }

  /// `table` starts with its number of pieces.
  template <class T>
  KOKKOS_INLINE_FUNCTION static T evaluate(const double* table, T q) {
    if (value_of(q) < least) return 1.0;
    const Index piece = piece_of(value_of(q));
    if (piece >= static_cast<Index>(table[0])) return 0.0;
    const double* chebyshev = table + 1 + piece * terms;
    const T x = 2.0 * ((q - edge_of(piece)) / (edge_of(piece + 1) - edge_of(piece))) - 1.0;
    T sum = 0.0;
    T later = 0.0;
    for (int j = terms - 1; j > 0; --j) {
      const T next = 2.0 * x * sum - later + chebyshev[j];
      later = sum;
      sum = next;
    }
    return x * sum - later + chebyshev[0];
  }
};

}  // namespace tamarack::internal
