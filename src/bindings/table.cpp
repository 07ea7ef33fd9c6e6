#include "bindings/access.hpp"
#include "core/text.hpp"

namespace tamarack {

using internal::in_quotes;

void Table::require_values(const std::string& name, const void* values, std::int64_t rows) {
  if (rows < 0) throw UsageError("column " + in_quotes(name) + " has a negative length");
  if (values == nullptr && rows > 0) throw UsageError("column " + in_quotes(name) + " is a null pointer");
}

Table& Table::add_column(const std::string& name, std::int64_t rows, Reader reader) {
  if (std::ranges::any_of(columns_, [&](const auto& column) { return column.first == name; })) {
    throw UsageError("two columns are named " + in_quotes(name));
  }
  if (!columns_.empty() && rows != rows_) {
    throw UsageError("column " + in_quotes(name) + " has " + internal::counted(rows, "row") + ", but " +
                     in_quotes(columns_[0].first) + " has " + std::to_string(rows_));
  }
  columns_.emplace_back(name, std::move(reader));
  rows_ = rows;
  return *this;
}

Table& Table::add(const std::string& name, const std::vector<std::string>& texts) {
  internal::TextColumnBuilder builder;
  for (const std::string& text : texts) text.empty() ? builder.add_missing() : builder.add(text);
  const auto column = std::make_shared<const internal::Column>(std::move(builder).finish());
  return add_column(name, std::ssize(texts),
                    [column](const ExecutionSpace& /*space*/) { return Values{{}, column, false, true}; });
}

internal::Table internal::Access::table_of(const ExecutionSpace& space, const tamarack::Table& table,
                                           const std::vector<ColumnRequest>& requests) {
  std::vector<std::string> available(table.columns_.size());
  std::ranges::transform(table.columns_, available.begin(), [](const auto& column) { return column.first; });
  Table read(table.rows());
  for (const std::string& name : names_of(resolve_requests(requests, available, "the table"))) {
    const auto values = table.columns_[std::ranges::find(available, name) - available.begin()].second(space);
    const auto as_column = [&](const auto* numbers) { return Column(numbers, table.rows(), values.owner); };
    Column column =
        values.is_text ? *static_cast<const Column*>(values.owner.get()) : std::visit(as_column, values.numbers);
    if (values.on_device) column.mark_on_device(space);
    read.add(name, std::move(column));
  }
  return read;
}

}  // namespace tamarack
