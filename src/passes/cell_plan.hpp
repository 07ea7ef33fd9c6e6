// A cell is a set of rows in which part of the design does not vary, so that its products need not be taken row by row.
//
// By value: in the rows of one hour, f(hour) is a multiple of the intercept, and te(s(temp), s(hour)) of s(temp).
// By start: in the rows of one patch between a tensor's knots, its 16 non-zeros are the same 16 columns, and so dense.
//
// A CPU orders some thousands of rows by cell, sums each cell's narrower design, and spreads that over the real
// columns.
#pragma once

#include "design/design.hpp"
#include "design/partial_layout.hpp"
#include "passes/gram.hpp"

namespace tamarack::internal {

struct CellPlan {
  static constexpr Index most_rows = 32768;

  /// One term's margins that vary within a cell, and those that do not.
  struct Term {
    TermLayout whole;
    std::vector<int> fixed;  ///< by margin: its term in `CellPlan::fixed`, or -1 if it varies
    int narrow_column;       ///< the first of those that vary; the intercept's if none does
    int narrow_columns;
  };

  InputSet keys = 0;  ///< the inputs whose values make the cells; none if a term's start does
  Layout narrow;      ///< the design within a cell
  Layout fixed;       ///< what a cell fixes: each such margin as a term, or the one term whose start is the cell
  std::vector<Term> terms{};  ///< those that differ from cell to cell
  int most_entries = 1;       ///< their non-zero columns in one cell, and the intercept
  Index rows = 0;             ///< ordered at a time
  double rows_per_cell = 0;   ///< fewer, on average, do not repay it

  GramOrder order{};                 ///< of `narrow`, with the columns of the whole design
  std::vector<int> moving{};         ///< the positions in that order that stand for other columns in each cell
  std::uint64_t moving_pieces = 0;   ///< a bit for each of the first 64 pieces that has any of them
  std::vector<int> moving_places{};  ///< among those, by column of `narrow`
  std::vector<int> columns{};        ///< of the whole design that they stand for in any cell, in rising order
  std::vector<int> column_places{};  ///< among those, by column
};

/// The cells that save the most work on rows like these, if any do. No result depends on it, beyond rounding.
std::optional<CellPlan> plan_cells(const ExecutionSpace& space, const Design& design, const Segment& sample);

/// As `accumulate_grams`.
void accumulate_cell_grams(Workers& workers, const Design& design, const GramOrder& order, const CellPlan& plan,
                           const Segments& segments, const Matrix<double>& grams);

}  // namespace tamarack::internal
