#pragma once

#include "data/table.hpp"
#include "io/csv/cells.hpp"

namespace tamarack::internal {

/// What the columns of some CSV files proved to hold.
struct CsvContents {
  struct Found {
    /// How to read it again, if it began as numbers and did not go on alike.
    [[nodiscard]] std::optional<ColumnRequest::Use> better_use() const;

    std::string name;
    ColumnRequest::Use use;
    Index text_cells = 0;  ///< that were no numbers, if it was read `as_found`
    NumberStyles styles{};
    std::optional<ColumnRequest::Use> elsewhere{};  ///< the most that any file needed, if they differ
  };

  /// Another file of the same table. Its columns that this one lacks are left out.
  void add(const CsvContents& other);

  [[nodiscard]] std::vector<std::string> names() const;

  std::vector<Found> columns;      ///< that were read
  std::vector<std::string> notes;  ///< on rows that were passed over
};

}  // namespace tamarack::internal
