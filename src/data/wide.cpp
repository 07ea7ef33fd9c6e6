#include "data/wide.hpp"

#include <fnmatch.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/reshape.hpp"

namespace tamarack::internal {
namespace {

Column stacked_numbers(const Table& wide, const std::vector<std::string>& series) {
  const Index count = std::ssize(series);
  std::vector<Column> columns(count);
  std::ranges::transform(series, columns.begin(), [&](const std::string& name) { return wide[name].as_numbers(name); });
  const auto values = allocate<HostArray<double>>("stacked", wide.rows() * count);
  for_host_parts("stack_columns", wide.rows(), [&](int /*part*/, Span rows) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      for (Index i = 0; i < count; ++i) values(row * count + i) = columns[i].value(row);
    }
  });
  return column_of(values);
}

}  // namespace

void request_wide_columns(std::vector<ColumnRequest>& requests, const std::vector<std::string>& available,
                          const std::string& pattern, const std::string& source) {
  if (pattern.empty()) return;
  const std::vector<ColumnRequest> others = requests;
  for (const std::string& name : available) {
    if (!name.empty() && fnmatch(pattern.c_str(), name.c_str(), 0) == 0 &&
        std::ranges::count(others, name, &ColumnRequest::name) == 0)
      requests.push_back({name});
  }
  if (requests.size() == others.size())
    throw Error(source + " has no column for --wide " + in_quotes(pattern) + suggest(pattern, available));
}

Table long_form(const Table& wide, const std::vector<std::string>& series, const std::string& target,
                const std::vector<std::string>& wanted) {
  const Index count = std::ssize(series);
  Table table(wide.rows() * count);
  std::vector<Index> rows;
  for (const std::string& name : wanted) {
    if (table.has(name)) continue;
    if (name == target) {
      table.add(name, stacked_numbers(wide, series));
    } else if (name == series_key) {
      std::vector<std::int32_t> codes(table.rows());
      for (Index row = 0; row < table.rows(); ++row) codes[row] = static_cast<std::int32_t>(row % count);
      table.add(name, {std::move(codes), series});
    } else if (wide.has(name)) {
      rows.reserve(table.rows());
      while (std::ssize(rows) < table.rows()) rows.insert(rows.end(), count, std::ssize(rows) / count);
      table.add(name, take_rows(wide[name], rows));
    }
  }
  return table;
}

}  // namespace tamarack::internal
