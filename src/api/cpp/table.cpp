#include "api/cpp/access.hpp"
#include "core/text.hpp"

namespace tamarack {

namespace internal {
namespace {

Column without_invalid(const Column& column, const std::uint8_t* bits) {
  std::vector<Index> rows = list_of({0, column.size()});
  for (Index& row : rows) row = (bits[row / 8] >> (row % 8) & 1) != 0 ? row : -1;
  if (std::ranges::count(rows, -1) == 0) return column;
  const Column labels = column.as_labels();
  return take_rows(
      labels.is_text() || labels.storage() <= Storage::float32 ? labels : map_values(labels, std::identity()), rows);
}

}  // namespace
}  // namespace internal

void Table::require_values(const std::string& name, const void* values, std::int64_t rows) {
  if (rows < 0) throw UsageError("column " + in_quotes(name) + " has a negative length");
  if (values == nullptr && rows > 0) throw UsageError("column " + in_quotes(name) + " is a null pointer");
}

Table& Table::add_column(const std::string& name, std::int64_t rows, Reader reader) {
  if (std::ranges::count(columns_, name, &Entry::name) > 0) {
    throw UsageError("two columns are named " + in_quotes(name));
  }
  if (!columns_.empty() && rows != rows_) {
    throw UsageError("column " + in_quotes(name) + " has " + internal::counted(rows, "row") + ", but " +
                     in_quotes(columns_[0].name) + " has " + std::to_string(rows_));
  }
  columns_.push_back({name, std::move(reader)});
  rows_ = rows;
  return *this;
}

Table& Table::add_texts(const std::string& name, std::int64_t rows,
                        const std::function<const std::string*(std::int64_t)>& text_in) {
  internal::TextColumnBuilder builder;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::string* text = text_in(row);
    text == nullptr ? builder.add_missing() : builder.add(*text);
  }
  const auto column = std::make_shared<const internal::Column>(std::move(builder).finish());
  return add_column(name, rows, [column](const ExecutionSpace& /*space*/) { return Values{{}, column, false, true}; });
}

Table& Table::add(const std::string& name, const std::vector<std::string>& texts) {
  return add_texts(name, std::ssize(texts), [&](std::int64_t row) { return &texts[row]; });
}

Table& Table::add(const std::string& name, const std::int32_t* codes, std::int64_t rows,
                  const std::vector<std::string>& dictionary) {
  require_values(name, codes, rows);
  return add_texts(name, rows, [&](std::int64_t row) {
    if (codes[row] >= std::ssize(dictionary))
      throw UsageError("column " + in_quotes(name) + " has a code past its dictionary");
    return codes[row] < 0 ? nullptr : &dictionary[codes[row]];
  });
}

Table::Entry& Table::entry(const std::string& name) {
  const auto found = std::ranges::find(columns_, name, &Entry::name);
  if (found == columns_.end()) throw UsageError("the table has no column " + in_quotes(name));
  return *found;
}

Table& Table::set_time_units(const std::string& name, const std::string& units, const std::string& calendar) {
  const internal::TimeEncoding encoding{name, {{name, {units, calendar}}}};
  if (!encoding.times(internal::Column(std::vector<double>()), name).are_dates())
    throw UsageError(in_quotes(units + ", " + calendar) + " are not units and a calendar that name exact dates");
  entry(name).time_units = units;
  entry(name).calendar = calendar;
  return *this;
}

Table& Table::set_validity(const std::string& name, const std::uint8_t* bits) {
  entry(name).validity = bits;
  return *this;
}

internal::Dataset internal::Access::dataset_of(const ExecutionSpace& space, const tamarack::Table& table) {
  require_kokkos();
  return [space, &table](const DataRequest& request, const Communicator& ranks) {
    std::vector<std::string> available(table.columns_.size());
    std::ranges::transform(table.columns_, available.begin(), &tamarack::Table::Entry::name);
    Table read(table.rows());
    UnitsByColumn units;
    ranks.collective_try([&] {
      for (const std::string& name : names_of(resolve_requests(request.columns, available, "the table"))) {
        const auto& entry = table.columns_[std::ranges::find(available, name) - available.begin()];
        const auto values = entry.read(space);
        const double fill = entry.time_units.empty() ? missing : static_cast<double>(not_a_time);
        const auto as_column = [&](const auto* numbers) { return Column(numbers, table.rows(), values.owner, fill); };
        Column column =
            values.is_text ? *static_cast<const Column*>(values.owner.get()) : std::visit(as_column, values.numbers);
        if (values.on_device) column.mark_on_device(space);
        read.add(name, entry.validity != nullptr ? without_invalid(column, entry.validity) : column);
        if (!entry.time_units.empty()) units[name] = {entry.time_units, entry.calendar};
      }
    });
    Source source = Source::of(read, ranks);
    source.time_encoding.own = units;
    return source;
  };
}

}  // namespace tamarack
