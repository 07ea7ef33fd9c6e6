#pragma once

#include <string>
#include <vector>

#include "io/hdf5_input.hpp"
#include "table/table.hpp"

namespace tamarack::internal::hdf5 {

/// The requested columns of a table: a group that holds one 1-D dataset per column.
class TableReader {
 public:
  /// No table has more rows.
  static constexpr Index most_rows = 10'000'000'000'000;

  /// With no `group_path`, the table is the file's root.
  TableReader(const std::string& path, const std::optional<std::string>& group_path,
              const std::vector<ColumnRequest>& requests);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// About what a row takes in memory.
  [[nodiscard]] double row_bytes() const;

  /// Each column keeps its own type.
  [[nodiscard]] Table read(Span rows, const std::vector<std::string>& names) const;

 private:
  InputFile file_;
  std::vector<std::string> names_;
  std::vector<Object> datasets_;
  Index rows_ = 0;
};

}  // namespace tamarack::internal::hdf5
