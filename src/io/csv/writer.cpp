#include "io/csv/writer.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/compile.h>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

/// No double or 64-bit integer takes more characters.
constexpr std::size_t widest_number = 26;

std::string text_cell(std::string_view text) {
  const bool formula = text.find_first_of("=+-@\t\r") == 0 && !parse_number(text);
  const bool quoted = text.find_first_of(",\"\r\n") != std::string_view::npos || text == "NA" || trim(text) != text;
  std::string cell = quoted ? "\"" : "";
  if (formula) cell += '\'';
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  if (quoted) cell += '"';
  return cell;
}

/// Formats one column's cells.
class CellWriter {
 public:
  explicit CellWriter(const Column& column) : view_(column.view()), is_text_(column.is_text()) {
    if (!is_text_) return;
    for (const std::string& text : column.texts())
      widest_ = std::max(widest_, cells_.emplace_back(text_cell(text)).size());
  }

  [[nodiscard]] std::size_t widest() const { return widest_; }

  /// Returns the end of the cell.
  char* write(Index row, char* next) const {
    view_.visit([&](const auto* values) {
      if (std::isnan(view_.decode(values[row]))) return;
      next = is_text_ ? std::ranges::copy(cells_[static_cast<std::size_t>(values[row])], next).out
                      : fmt::format_to(next, FMT_COMPILE("{}"), values[row]);
    });
    return next;
  }

 private:
  ColumnView view_;
  bool is_text_;
  std::vector<std::string> cells_;
  std::size_t widest_ = widest_number;
};

char* write_row(const std::vector<CellWriter>& columns, Index row, char* start) {
  char* next = start;
  for (const CellWriter& column : columns) {
    if (&column != columns.data()) *next++ = ',';
    next = column.write(row, next);
  }
  // Readers skip a blank line, which would shift every later row.
  if (next == start) next = std::fill_n(next, 2, '"');
  *next++ = '\n';
  return next;
}

}  // namespace

void write_csv_header(const std::vector<std::string>& names, const Descriptor& file) {
  std::string header;
  for (const std::string& name : names) header += (&name == names.data() ? "" : ",") + text_cell(name);
  file.write(header + '\n');
}

void write_csv_rows(const Table& table, const Descriptor& file) {
  std::vector<CellWriter> columns;
  std::size_t widest_row = 3;
  for (const auto& entry : table.columns()) widest_row += columns.emplace_back(entry.second).widest() + 1;

  constexpr std::size_t part_bytes = std::size_t{1} << 20U;
  const Index part_rows = std::min(static_cast<Index>(part_bytes / widest_row + 1), table.rows());
  std::vector<char> buffer(host_parts() * part_rows * widest_row);
  std::vector<std::string_view> parts(host_parts());
  for (Index first = 0; first < table.rows(); first += part_rows * host_parts()) {
    for_host_parts("format_csv", std::min(part_rows * host_parts(), table.rows() - first), [&](int part, Span rows) {
      char* const start = &buffer[part * part_rows * widest_row];
      char* next = start;
      for (Index row = rows.begin; row < rows.end; ++row) next = write_row(columns, first + row, next);
      parts[part] = {start, next};
    });
    for (const std::string_view part : parts) file.write(part);
  }
}

}  // namespace tamarack::internal
