#include "passes/row_cells.hpp"

#ifndef TAMARACK_TEAM_WORKERS

namespace tamarack::internal {

RowCells::RowCells(const CellPlan& plan, Arena& arena)
    : plan_(&plan),
      places_(arena.take<std::uint16_t>(plan.rows)),
      slots_(arena.take<Slot>(Index{4} * most_cells)),
      ends_(arena.take<int>(most_cells)),
      first_rows_(arena.take<Index>(most_cells)),
      inputs_(arena.take<InputColumn>(plan.narrow.inputs)),
      values_(arena.take<double>((plan.narrow.inputs + 2) * plan.rows)) {
  static_assert(CellPlan::most_rows <= std::numeric_limits<std::uint16_t>::max());
}

/// Splits the cells by one more value, of which `read(first, count)` gives `step` rows at a time.
template <class Read>
bool RowCells::refine(int count, int step, int most, const Read& read) {
  const unsigned bits = std::bit_width(static_cast<unsigned>(most - 1)) + 2;
  const std::uint64_t last = (std::uint64_t{1} << bits) - 1;
  Slot* slots = slots_;
  std::fill_n(slots, last + 1, Slot{0, -1, -1});
  int size = 0;
  for (int first = 0; first < count; first += step) {
    const int rows = std::min(step, count - first);
    const auto* values = read(first, rows);
    std::uint16_t* cells = places_ + first;
    for (int row = 0; row < rows; ++row) {
      const std::uint64_t value = bits_of(values[row]);
      const int coarser = cells[row];
      std::uint64_t place =
          ((value ^ value >> 32U) + coarser * 0x85ebca77c2b2ae63U) * 0x9e3779b97f4a7c15U >> (64 - bits);
      for (; slots[place].value != value || slots[place].coarser != coarser; place = (place + 1) & last) {
        if (slots[place].cell >= 0) continue;
        if (size == most) return false;
        slots[place] = {value, coarser, size++};
        break;
      }
      cells[row] = static_cast<std::uint16_t>(slots[place].cell);
    }
  }
  size_ = size;
  return true;
}

bool RowCells::find(const Worker& worker, const Design& fixed, const Tile& tile, Index group, Span positions) {
  const auto count = static_cast<int>(positions.size());
  const auto most = static_cast<int>(std::min<double>(most_cells, count / plan_->rows_per_cell));
  const int step = fixed.layout.tile_rows;
  if (most == 0) return false;
  std::fill_n(places_, count, 0);
  const auto starts = [&](int first, int rows) {
    fixed.load(worker, tile, group, positions.begin + first, rows);
    return tile.run(0);
  };
  if (plan_->keys == 0 && !refine(count, step, most, starts)) return false;
  for (InputSet rest = plan_->keys; rest != 0; rest &= rest - 1) {
    const auto values = [&](int first, int rows) {
      fixed.source.load(worker, fixed.source.inputs(std::countr_zero(rest)).values, positions.begin + first, rows,
                        tile.inputs);
      return tile.inputs;
    };
    if (!refine(count, step, most, values)) return false;
  }

  int* ends = ends_;
  std::uint16_t* places = places_;
  std::fill_n(ends, size_, 0);
  for (int i = 0; i < count; ++i) {
    if (ends[places[i]]++ == 0) first_rows_[places[i]] = fixed.source.row(positions.begin + i);
  }
  std::exclusive_scan(ends, ends + size_, ends, 0);
  for (int i = 0; i < count; ++i) places[i] = static_cast<std::uint16_t>(ends[places[i]]++);
  return true;
}

/// Writing to many places is much faster than reading from them, which waits for each.
RowSource RowCells::copy(const Worker& worker, const RowSource& source, Span positions) const {
  double* next = values_;
  const auto copy_column = [&](const ColumnView& column) {
    constexpr int step = 256;
    if (column.data == nullptr) return column;
    double* copied = std::exchange(next, next + positions.size());
    for (Index first = 0; first < positions.size(); first += step) {
      const auto count = static_cast<int>(lesser<Index>(step, positions.size() - first));
      double values[step];
      source.load(worker, column, positions.begin + first, count, values);
      const std::uint16_t* places = places_ + first;
      for (int i = 0; i < count; ++i) copied[places[i]] = values[i];
    }
    return ColumnView{copied};
  };
  for (int input = 0; input < plan_->narrow.inputs; ++input) {
    InputColumn& own = *std::construct_at(inputs_ + input, source.inputs(input));
    if (!holds_input(plan_->narrow.unread_inputs, input)) own.values = copy_column(own.values);
  }
  return {
      Array<InputColumn>(inputs_, plan_->narrow.inputs), copy_column(source.target), copy_column(source.weights), {}};
}

}  // namespace tamarack::internal

#endif
