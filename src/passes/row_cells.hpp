// Orders some rows of one group by the cells of a CellPlan.
#pragma once

#include "passes/cell_plan.hpp"

namespace tamarack::internal {

/// In a worker's memory.
class RowCells {
 public:
  RowCells(const CellPlan& plan, Arena& arena);

  /// False if the cells are too many to repay it. `fixed` is the design of `CellPlan::fixed`, and `tile` one of its.
  bool find(const Worker& worker, const Design& fixed, const Tile& tile, Index group, Span positions);

  [[nodiscard]] int size() const { return size_; }

  /// A row of each cell, as a RowSource's order.
  [[nodiscard]] Array<Index> first_rows() const { return Array<Index>(first_rows_, most_cells); }

  /// A copy of what the narrow design reads of those rows, cell by cell.
  [[nodiscard]] RowSource copy(const Worker& worker, const RowSource& source, Span positions) const;

  /// A cell's positions in that.
  [[nodiscard]] Span positions_of(int cell) const { return {cell == 0 ? 0 : ends_[cell - 1], ends_[cell]}; }

 private:
  static constexpr int most_cells = 1024;

  /// A cell so far and a value, with the number of the finer cell that they make; -1 if the slot is free.
  struct Slot {
    std::uint64_t value;
    int coarser;
    int cell;
  };

  template <class Read>
  bool refine(int count, int step, int most, const Read& read);

  const CellPlan* plan_;
  std::uint16_t* places_;  ///< by row: its cell, and later its position in the copy
  Slot* slots_;
  int* ends_;
  Index* first_rows_;
  InputColumn* inputs_;
  double* values_;
  int size_ = 0;
};

}  // namespace tamarack::internal
