// Products of a tile with vectors.
#pragma once

#include "design/tile.hpp"

namespace tamarack::internal {

/// The columns of a few indicators in each row.
template <int Count>
struct Indicators {
  static constexpr int count = Count;
  const int* starts;
  Index stride;

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Index column(int which, int row) const {
    return starts[which * stride + row];
  }
};

/// Calls `body` with a term's indicators, several at a time: one alone leaves the processor waiting on its own stores.
template <class Body>
KOKKOS_INLINE_FUNCTION void for_indicators(const Tile& tile, const TermLayout& term, const Body& body) {
  constexpr int together = 10;
  int run = 0;
  for (; run + together <= term.shape.runs; run += together)
    body(Indicators<together>{tile.run(term.run + run), tile.stride});
  for (; run < term.shape.runs; ++run) body(Indicators<1>{tile.run(term.run + run), tile.stride});
}

/// sums += the term's columns of the tile · coefficients
KOKKOS_INLINE_FUNCTION void add_term_values(const Worker& worker, const Tile& tile, const TermLayout& term, int rows,
                                            const double* coefficients, double* sums) {
  const double* own_coefficients = coefficients + term.column;
  if (tile.omits_values(term)) {
    return for_indicators(tile, term, [&](const auto some) {
      worker.each(rows, [=, height = term.height](int row) {
        double total = own_coefficients[some.column(0, row)];
        for (int i = 1; i < some.count; ++i) total += own_coefficients[some.column(i, row)];
        sums[row] += height * total;
      });
    });
  }
  const Nonzeros own = tile.of(term);
  for (Index i = 0; i < term.shape.nonzeros(); ++i) {
    const double* values = own.values + i * tile.stride;
    const double* shifted = own_coefficients + i % term.shape.width;
    const int* starts = own.starts + i / term.shape.width * tile.stride;
    if (term.shape.is_dense()) {
      worker.lanes(rows, [=, factor = *shifted](int row) { sums[row] += values[row] * factor; });
    } else {
      worker.lanes(rows, [=](int row) { sums[row] += values[row] * shifted[starts[row]]; });
    }
  }
}

/// linear = the tile · coefficients, with no offset
KOKKOS_INLINE_FUNCTION void find_linear_predictor(const Worker& worker, const Layout& layout, const Tile& tile,
                                                  int rows, const double* coefficients, double* linear) {
  worker.lanes(rows, [=](int row) { linear[row] = coefficients[0]; });
  for (int t = 0; t < layout.term_count(); ++t)
    add_term_values(worker, tile, layout.terms(t), rows, coefficients, linear);
}

/// Up to this many columns in a sparse term, teams sum in a fixed order. Past it, atomic sums seldom meet and are
/// faster.
inline constexpr int most_ordered_columns = 2048;

/// `add_term_moments` with no atomic sum. A run has one column of each remainder by its width, and a thread owns a
/// remainder.
KOKKOS_INLINE_FUNCTION void add_moments_in_order(const Worker& worker, const Tile& tile, const TermLayout& term,
                                                 int rows, const double* by_row, double* own_sums) {
  const Nonzeros own = tile.of(term);
  const auto width = static_cast<int>(term.shape.width);
  worker.each(width, [&](int remainder) {
    for (Index run = 0; run < term.shape.runs; ++run) {
      // Adjacent rows that have the same column meet in a register.
      int column = remainder;
      double total = 0;
      for (int row = 0; row < rows; ++row) {
        const int start = own.starts[run * tile.stride + row];
        const int offset = (remainder + width - start % width) % width;
        if (start + offset != column) {
          own_sums[column] += total;
          column = start + offset;
          total = 0;
        }
        const double value =
            own.values == nullptr ? term.height : own.values[(run * width + offset) * tile.stride + row];
        total += value * by_row[row];
      }
      own_sums[column] += total;
    }
  });
}

/// sums += (the term's columns of the tile)ᵀ · by_row
KOKKOS_INLINE_FUNCTION void add_term_moments(const Worker& worker, const Tile& tile, const TermLayout& term, int rows,
                                             const double* by_row, double* sums) {
  double* own_sums = sums + term.column;
  if (team_threads > 1 && (term.shape.is_dense() || term.shape.columns <= most_ordered_columns))
    return add_moments_in_order(worker, tile, term, rows, by_row, own_sums);
  if (tile.omits_values(term)) {
    return for_indicators(tile, term, [&](const auto some) {
      worker.each(rows, [=, height = term.height](int row) {
        const double share = height * by_row[row];
        for (int i = 0; i < some.count; ++i) Worker::add(own_sums[some.column(i, row)], share);
      });
    });
  }
  const Nonzeros own = tile.of(term);
  for (Index i = 0; i < term.shape.nonzeros(); ++i) {
    const double* values = own.values + i * tile.stride;
    double* shifted = own_sums + i % term.shape.width;
    const int* starts = own.starts + i / term.shape.width * tile.stride;
    if (term.shape.is_dense()) {
      const double total = worker.sum(rows, [=](int row) { return values[row] * by_row[row]; });
      worker.once([=] { *shifted += total; });
    } else {
      worker.each(rows, [=](int row) { Worker::add(shifted[starts[row]], values[row] * by_row[row]); });
    }
  }
}

/// sums += (the tile)ᵀ · by_row, for every column of Φ
KOKKOS_INLINE_FUNCTION void add_moments(const Worker& worker, const Layout& layout, const Tile& tile, int rows,
                                        const double* by_row, double* sums) {
  const double total =
      worker.sum(rows, [=, intercept = tile.slot(0)](int row) { return intercept[row] * by_row[row]; });
  worker.once([=] { sums[0] += total; });
  for (int i = 0; i < layout.term_count(); ++i) add_term_moments(worker, tile, layout.terms(i), rows, by_row, sums);
}

}  // namespace tamarack::internal
