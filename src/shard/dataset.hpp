#pragma once

#include <algorithm>
#include <functional>
#include <optional>

#include "cluster/communicator.hpp"
#include "core/memory.hpp"
#include "data/missing_values.hpp"
#include "data/reshape.hpp"
#include "time/time.hpp"

namespace tamarack::internal {

/// How a rank's memory is divided among the rows that it holds at one time.
struct RowBudget {
  /// Grouping a row that is out of order takes this many bytes more.
  static constexpr double overhead = 24;

  double memory = infinity;
  double row_bytes = 0;

  [[nodiscard]] double bytes_of(Index rows) const { return static_cast<double>(rows) * (row_bytes + overhead); }
  [[nodiscard]] Index rows_in(double share) const {
    return static_cast<Index>(std::clamp(share * memory / bytes_of(1), 64.0, 1e15));
  }

  /// A process alone keeps a table up to this size where it lies.
  [[nodiscard]] Index whole_rows() const { return rows_in(1.0 / 2); }
  /// Rows on their way between ranks exist in several copies.
  [[nodiscard]] Index chunk_rows() const { return rows_in(1.0 / 16); }
  [[nodiscard]] Index block_rows() const { return rows_in(1.0 / 8); }
  [[nodiscard]] double spool_bytes() const { return memory / 8; }
};

/// An axis of a grid, other than its time.
struct CellAxis {
  std::string name;
  Index length;
  bool has_coordinates;
  Column coordinates{};  ///< or else its indices
};

/// An open Dataset: a table whose rows the ranks read in chunks, each its own.
struct Source {
  /// It may give more columns than those asked for.
  using Reader = std::function<Table(Span rows, const std::vector<std::string>& columns)>;

  Index rows = 0;
  std::vector<std::string> columns;
  std::vector<Span> chunks;  ///< this rank's, in order
  Reader read;
  bool reads_any_rows = false;  ///< and not only those chunks
  RowBudget budget;
  TimeEncoding time_encoding{};
  std::vector<CellAxis> cell_axes{};  ///< of a grid, in the order of its rows
  std::string name{};                 ///< of a grid, for messages

  /// A table in memory. Each rank's is one chunk of the whole.
  static Source of(const Table& table, const Communicator& ranks = {}) {
    const Index first = ranks.sum_before({table.rows()})[0];
    Source source{ranks.sum(table.rows()), {}, {{first, first + table.rows()}}, {}, false, {}};
    for (const auto& entry : table.columns()) source.columns.push_back(entry.first);
    Table placed = table;
    if (first > 0) placed.set_origin({first});
    source.read = [placed](Span /*rows*/, const std::vector<std::string>& /*names*/) { return placed; };
    return source;
  }

  /// Adds a column that `compute` makes from the `operand` of the same rows, whenever it is asked for.
  void add_derived(const std::string& column, const std::string& operand,
                   const std::function<Column(const Table&)>& compute) {
    columns.push_back(column);
    read = [=, stored = read](Span wanted, std::vector<std::string> names) {
      if (std::erase(names, column) == 0) return stored(wanted, names);
      names.push_back(operand);
      const Table table = stored(wanted, names);
      Table extended = select_columns(table, names);
      extended.add(column, compute(table));
      extended.set_origin(table.origin());
      return extended;
    };
  }

  /// From now on, each column that is read goes through `change`.
  void change_columns(const std::function<Column(const std::string& name, const Column&)>& change) {
    read = [change, stored = read](Span wanted, const std::vector<std::string>& names) {
      const Table table = stored(wanted, names);
      Table changed(table.rows());
      for (const auto& entry : table.columns()) changed.add(entry.first, change(entry.first, entry.second));
      changed.set_origin(table.origin());
      return changed;
    };
  }

  [[nodiscard]] bool has(const std::string& column) const { return std::ranges::count(columns, column) > 0; }
};

/// What each rank may use, the same on all: `stated`, or a share of what it has.
inline double memory_budget(const std::optional<double>& stated, const Communicator& ranks) {
  constexpr double share = 0.75;
  return stated ? *stated
                : ranks.least(std::min(share * usable_memory() / ranks.ranks_on_node(),
                                       share * device_memory() / ranks.ranks_on_device()));
}

/// What a job asks of a Dataset.
struct DataRequest {
  std::vector<ColumnRequest> columns;
  std::string time{};              ///< the time column, which a grid needs
  std::optional<double> memory{};  ///< each rank's budget, if one is stated
  double row_bytes = 0;            ///< what the job adds to each row
  int tables = 1;                  ///< how many share that budget
  MissingValues listed{};

  [[nodiscard]] RowBudget budget(const Communicator& ranks) const {
    return {memory_budget(memory, ranks) / tables, row_bytes};
  }
};

/// A table in memory or in a file, which every rank opens together. An error on any is thrown on all.
using Dataset = std::function<Source(const DataRequest&, const Communicator&)>;

/// Equal parts of at most `longest` rows.
inline std::vector<Span> cut_evenly(Span rows, Index longest) {
  const Index count = divide_up(rows.size(), longest);
  std::vector<Span> parts(count);
  for (Index part = 0; part < count; ++part) parts[part] = rows.part(part, count);
  return parts;
}

}  // namespace tamarack::internal
