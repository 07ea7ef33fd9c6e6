#include "io/csv/remarks.hpp"

#include "core/text.hpp"
#include "time/date_format.hpp"

namespace tamarack::internal {
namespace {

enum class CellKind : std::uint8_t { absent, word, value };

/// What only begins as a number, such as "12 kW", is a bad value and no word.
CellKind kind_of(const CsvColumns& columns, const std::string& text) {
  if (is_missing_number(text) || columns.listed.has(text)) return CellKind::absent;
  const std::size_t digit = text.find_first_of("0123456789");
  const bool begins_so = digit != std::string::npos && digit == text.find_first_not_of("+-.,<>~$");
  return begins_so || parse_value(text) || restate_time(text, columns.options.date_format) ? CellKind::value
                                                                                           : CellKind::word;
}

/// A column's first cell that is not absent, from one of the first rows on.
std::string first_cell(const CsvColumns& columns, std::size_t place, std::size_t row = 0) {
  for (const auto& rows = columns.layout.first_rows; row < rows.size(); ++row) {
    if (place < rows[row].size() && kind_of(columns, rows[row][place]) != CellKind::absent) return rows[row][place];
  }
  return "";
}

bool is_date(const CsvColumns& columns, const std::string& text) {
  return !parse_number(text) && restate_time(text, columns.options.date_format);
}

Index times_among_first_rows(const CsvColumns& columns, std::size_t place, const std::string& text) {
  return std::ranges::count_if(columns.layout.first_rows, [&](const std::vector<std::string>& fields) {
    return place < fields.size() && fields[place] == text;
  });
}

bool holds_units(const CsvColumns& columns, const std::vector<std::string>& fields, std::size_t first_of_data) {
  Index over_values = 0;
  bool over_words = false;
  for (std::size_t place = 0; place < fields.size(); ++place) {
    if (kind_of(columns, fields[place]) == CellKind::absent) continue;
    const CellKind below = kind_of(columns, first_cell(columns, place, first_of_data));
    if (below == CellKind::word && times_among_first_rows(columns, place, fields[place]) > 1) return false;
    over_values += below == CellKind::value ? 1 : 0;
    over_words = over_words || below == CellKind::word;
  }
  // A key beside one word may well be a bad row of data.
  return over_values > (over_words ? 1 : 0);
}

bool names_a_total(std::string_view text) {
  if (text.ends_with(':')) text.remove_suffix(1);
  const auto words = split("total,totals,grand total,sum,mean,average,min,minimum,max,maximum,count,summe,gesamt", ',');
  return std::ranges::count(words, lower_case(text)) > 0;
}

bool is_footer(const CsvColumns& columns, const std::vector<std::string>& fields) {
  const std::string& first = fields[0];
  const std::size_t width = columns.layout.names.size();
  const bool is_alone = std::ranges::count(fields, "") + 1 == std::ssize(fields);
  const CellKind kind = kind_of(columns, first);
  if (kind != CellKind::word) return fields.size() < width && lower_case(first).find(" rows") != std::string::npos;
  const bool is_marked =
      first.find_first_of("#*(") == 0 || first.ends_with(':') || first.find(": ") != std::string::npos;
  const Index spaces = std::ranges::count(first, ' ');
  const std::string above = first_cell(columns, 0);
  const ColumnRequest::Use use = columns.uses[0];
  // Among keys, a word may name a group of its own.
  const bool may_be_key =
      !is_date(columns, above) && use > ColumnRequest::Use::numbers && use != ColumnRequest::Use::times;
  if (kind_of(columns, above) == CellKind::value && !(may_be_key && fields.size() == width)) {
    if (fields.size() == width && !is_alone) return names_a_total(first);
    return fields.size() < width || is_marked || spaces > 0;
  }
  for (std::size_t place = 1; names_a_total(first) && place < fields.size(); ++place) {
    if (fields[place].empty() && is_date(columns, first_cell(columns, place))) return true;
  }
  // Otherwise it must look like no key, and like no row that is cut short.
  const std::vector<std::string>& top = columns.layout.first_rows.at(0);
  const bool has_values = std::ranges::count(top, "") + 1 < std::ssize(top);
  return is_alone && has_values && (is_marked || spaces > 2) && times_among_first_rows(columns, 0, first) <= 1;
}

}  // namespace

std::size_t count_rows_of_units(const CsvColumns& columns) {
  constexpr std::size_t most = 3;
  const auto& rows = columns.layout.first_rows;
  const auto is_value = [&](const std::string& text) { return kind_of(columns, text) == CellKind::value; };
  std::size_t first_of_data = 0;
  while (first_of_data < rows.size() && std::ranges::none_of(rows[first_of_data], is_value)) ++first_of_data;
  std::size_t count = 0;
  while (first_of_data <= most && count < first_of_data && holds_units(columns, rows[count], first_of_data)) ++count;
  return count;
}

std::size_t find_footer(const CsvColumns& columns, std::string_view lines) {
  std::size_t footer = lines.size();
  for (std::size_t end = lines.size(); end > 0 && !columns.layout.first_rows.empty();) {
    const std::size_t before = lines.rfind(columns.layout.line_end, end - 1);
    if (before == std::string_view::npos) break;
    const std::string_view line = lines.substr(before + 1, end - before - 1);
    // An odd quote ends a cell of several lines.
    if (std::ranges::count(line, '"') % 2 == 1) break;
    if (const std::vector<std::string> fields = columns.layout.fields_of(line); !fields.empty()) {
      if (!is_footer(columns, fields)) break;
      footer = before + 1;
    }
    end = before;
  }
  return footer;
}

}  // namespace tamarack::internal
