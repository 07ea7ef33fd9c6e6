#pragma once

#include <string>
#include <vector>

#include <tamarack/options.hpp>

#include "io/hdf5/grid.hpp"
#include "io/hdf5/ragged.hpp"
#include "time/time.hpp"

namespace tamarack::internal::hdf5 {

/// The requested columns of a group that holds one 1-D dataset per column, a ragged array, or the arrays of a grid.
class TableReader {
 public:
  /// No table has more rows.
  static constexpr Index most_rows = 10'000'000'000'000;

  /// With no `group_path`, the table is the file's root. A grid needs `time`, and gives its other axes unasked.
  TableReader(const std::string& path, const std::optional<std::string>& group_path,
              std::vector<ColumnRequest> requests, const std::string& time = "", const TextOptions& text = {});

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const UnitsByColumn& units() const { return units_; }
  [[nodiscard]] const Object& group() const { return inner_ ? *inner_ : file_.root(); }
  [[nodiscard]] const std::optional<ArrayGrid>& grid() const { return grid_; }

  /// The dimension of a table's rows; empty if it has no name.
  [[nodiscard]] const std::string& dimension() const { return dimension_; }

  /// Whether that has a coordinate, which `read` gives under its name even if it was not requested.
  [[nodiscard]] bool has_coordinate() const;

  /// Whether a column only counts along an axis of the grid.
  [[nodiscard]] bool is_index(const std::string& name) const;

  /// The keys of the cells along an axis of the grid.
  [[nodiscard]] const Column& coordinates(const std::string& key) const;

  /// Empty if it states none.
  [[nodiscard]] std::string units_of(const std::string& name) const;

  /// About what a row takes in memory.
  [[nodiscard]] double row_bytes() const { return row_bytes_; }

  /// Each column keeps its own type.
  [[nodiscard]] Table read(Span rows, const std::vector<std::string>& names) const;

 private:
  void describe(const Object& dataset, const std::string& name);
  void measure(const Object& dataset, const std::string& name, std::string& first);
  [[nodiscard]] Column read_column_at(std::size_t place, Span rows) const;

  InputFile file_;
  std::optional<Object> inner_;
  std::string date_format_;
  std::optional<ArrayGrid> grid_;
  std::optional<RaggedArray> ragged_;
  std::string dimension_;
  std::vector<std::string> names_;
  std::vector<bool> are_times_;
  std::vector<Object> datasets_;          ///< of a table
  std::vector<GridColumn> grid_columns_;  ///< of a grid
  UnitsByColumn units_;
  Index rows_ = 0;
  double row_bytes_ = 0;
};

}  // namespace tamarack::internal::hdf5
