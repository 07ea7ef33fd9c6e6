#pragma once

#include "core/worker.hpp"

namespace tamarack::internal {

struct Design;
class Segments;

/// Sums along a stretch of a series in time. The rows of one time give one value, Σw·v / √Σw.
struct SerialSums {
  double times = 0;
  double first = 0;
  double last = 0;
  double squares = 0;
  double products = 0;     ///< of each value and the one before
  double row_squares = 0;  ///< Σw·v², over the rows
  double shared = 0;       ///< the products of w·v, over all ordered pairs of rows that share a time

  KOKKOS_INLINE_FUNCTION void append(const SerialSums& later) {
    if (times == 0) first = later.first;
    products += later.products + last * later.first;
    if (later.times > 0) last = later.last;
    times += later.times;
    squares += later.squares;
    row_squares += later.row_squares;
    shared += later.shared;
  }
};

/// For each member, `fits` holds the coefficients and then each term's mean. Each segment gets a row of sums: first for
/// each term's centred contribution, and last for the Pearson residuals. `repeats` is a TimeOrder's.
Matrix<SerialSums> find_serial_sums(Workers& workers, const Design& design, const Segments& segments,
                                    const Array<std::uint8_t>& repeats, const Matrix<double>& fits);

}  // namespace tamarack::internal
