#pragma once

#include <vector>

#include "core/worker.hpp"
#include "data/device_column.hpp"
#include "data/grouping.hpp"
#include "terms/formula.hpp"

namespace tamarack::internal {

/// Maps a column's stored values to level indices.
struct LevelIndex {
  static constexpr double unseen = -1;

  const double* values = nullptr;  ///< sorted
  const double* levels = nullptr;
  int count = 0;
  bool consecutive = false;  ///< the values are successive integers
  double newcomer = unseen;  ///< the index of any other value

  /// NaN stays NaN.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION double find(double value) const {
    if (is_missing(value) || count == 0) return is_missing(value) ? value : newcomer;
    int place = 0;
    if (consecutive) {
      place = static_cast<int>(clamped(value - values[0], 0.0, count - 1.0));
    } else {
      for (int length = count; length > 1; length -= length / 2) {
        place += values[place + length / 2] <= value ? length / 2 : 0;
      }
    }
    return values[place] == value && levels[place] != unseen ? levels[place] : newcomer;
  }

  /// Replaces each value by its index.
  KOKKOS_INLINE_FUNCTION void find_all(const Worker& worker, int rows, double* x) const {
    if (!consecutive || count == 0) return worker.each(rows, [=, own = *this](int row) { x[row] = own.find(x[row]); });
    worker.lanes(rows, [x, first = values[0], last = count - 1.0, known = levels, other = newcomer](int row) {
      const double value = x[row];
      const int place = static_cast<int>(clamped(value - first, 0.0, last));
      const double level = known[place];
      const double found = level != unseen ? level : other;
      const double absent = is_missing(value) ? value : other;
      x[row] = first + place == value ? found : absent;
    });
  }
};

struct InputColumn {
  ColumnView values;
  bool has_levels = false;
  bool takes_unseen = false;
  bool may_have_knots = false;  ///< at quantiles, if its rows are crowded
  LevelIndex levels{};
  const double* stand_ins = nullptr;  ///< by code, for text
};

/// A table as kernels read it: by position, so that each group's rows are adjacent.
struct RowSource {
  Array<InputColumn> inputs;
  ColumnView target;  ///< null if absent, as `weights` may be
  ColumnView weights;
  Array<Index> order;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index row(Index position) const {
    return order.size() == 0 ? position : order(position);
  }

  /// Reads `count` positions from `first` on, and pads them to whole lanes with NaN.
  KOKKOS_INLINE_FUNCTION void load(const Worker& worker, const ColumnView column, Index first, int count,
                                   double* out) const {
    column.visit([&](const auto* values) {
      if (order.size() == 0) {
        worker.lanes(count, [=](int i) { out[i] = column.decode(values[first + i]); });
      } else {
        const Index* rows = order.data() + first;
        worker.lanes(count, [=](int i) { out[i] = column.decode(values[rows[i]]); });
      }
    });
    worker.each(round_up(count, lane_count) - count, [=](int i) { out[count + i] = missing; });
  }
};

/// For an infinite value or a negative weight.
[[noreturn]] void reject_value(const std::string& name, const Column& column, Index row);

/// For each text of a column, a number that depends on that text alone, as its code does not.
std::vector<double> stand_ins_of(const Column& column);

/// Owns the columns behind a RowSource, and their copies on the device where it has its own memory.
class Rows {
 public:
  /// `columns` has one for each of the formula's inputs.
  Rows(const ExecutionSpace& space, const std::vector<Column>& columns, const Formula& formula);

  void set_order(const Grouping& grouping) { source_.order = on_device(space_, grouping.order); }

  void add_target(const Table& table, const std::string& target);
  void add_weights(const Table& table, const std::string& weights);

  /// Kernels then read these in place of the target and the weights, and `storage` is kept for them.
  void substitute(ColumnView target, ColumnView weights, Array<double> storage);
  /// Undoes that.
  void restore();

  /// Until this is called, inputs with levels have no level index.
  void index_levels(const std::vector<LevelsAndPeriod>& levels_and_periods);

  [[nodiscard]] const RowSource& source() const { return source_; }
  [[nodiscard]] const Column& input(Index input) const { return columns_[input]; }

  /// Its distinct values or codes in the rows whose flag is set, found on the device.
  [[nodiscard]] std::vector<double> distinct_values(Index input, const Array<std::uint8_t>& flags) const {
    return find_distinct(space_, inputs_[input].values, flags);
  }

  /// A hash of a row's numbers, which does not depend on where the row lies.
  [[nodiscard]] std::uint64_t hash(Index row) const;

  [[nodiscard]] bool is_usable(Index row) const;
  [[nodiscard]] double weight(Index row) const { return has_weights_ ? columns_.back().value(row) : 1; }

  /// Throws an Error that names the column and the cause, for a row with an infinite value or a negative weight.
  [[noreturn]] void reject(Index row) const;

 private:
  ColumnView keep(const std::string& name, Column column);

  ExecutionSpace space_;
  std::vector<std::string> names_;
  std::vector<Column> columns_;  ///< the inputs, the target and the weights
  std::vector<InputColumn> inputs_;
  std::vector<Array<char>> copies_;
  std::vector<Array<double>> stand_ins_;
  std::vector<Array<double>> level_tables_;
  RowSource source_;
  bool has_weights_ = false;
  std::optional<std::pair<ColumnView, ColumnView>> originals_;
  Array<double> substitutes_;
};

}  // namespace tamarack::internal
