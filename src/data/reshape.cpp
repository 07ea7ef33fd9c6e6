#include "data/reshape.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "data/grid.hpp"

namespace tamarack::internal {
namespace {

Column take_texts(const Column& column, std::span<const Index> rows) {
  const auto* stored = static_cast<const std::int32_t*>(column.view().data);
  std::vector<std::int32_t> codes(rows.size());
  std::vector<std::string> texts;
  std::unordered_map<std::int32_t, std::int32_t> renumbered{{-1, -1}};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto [entry, added] = renumbered.try_emplace(rows[i] < 0 ? -1 : stored[rows[i]], texts.size());
    if (added) texts.push_back(column.texts()[entry->first]);
    codes[i] = entry->second;
  }
  return {std::move(codes), std::move(texts)};
}

template <class T>
void copy_strided(const T* from, Index step, Index count, T* to) {
  if (step == 0) return static_cast<void>(std::fill_n(to, count, *from));
  if (step == 1) return static_cast<void>(std::copy_n(from, count, to));
  for (Index i = 0; i < count; ++i) to[i] = from[i * step];
}

Column join_texts(const std::vector<Column>& parts) {
  TextColumnBuilder texts;
  for (const Column& part : parts) texts.add(part.as_text());
  return std::move(texts).finish();
}

}  // namespace

Column take_rows(const Column& column, std::span<const Index> rows) {
  if (column.is_text()) return take_texts(column, rows);
  Column taken;
  column.view().visit([&]<class T>(const T* values) {
    const auto copy = allocate<HostArray<T>>("taken_rows", rows.size());
    const auto take = [&](int /*part*/, Span own) {
      for (Index i = own.begin; i < own.end; ++i)
        copy(i) = rows[i] < 0 ? std::numeric_limits<T>::quiet_NaN() : values[rows[i]];
    };
    constexpr Index few = 10'000;
    std::ssize(rows) < few ? take(0, {0, std::ssize(rows)}) : for_host_parts("take_rows", std::ssize(rows), take);
    taken = column_of(copy, column.view().fill);
  });
  return taken;
}

Table take_rows(const Table& table, std::span<const Index> rows) {
  Table taken(std::ssize(rows));
  for (const auto& [name, column] : table.columns()) taken.add(name, take_rows(column, rows));
  return taken;
}

Column take_box(const Column& column, const std::vector<Span>& box, std::vector<int> order,
                const std::vector<Index>& strides) {
  const Index length = box[order.back()].size();
  const Index step = strides[order.back()];
  if (column.is_text()) return take_texts(column, ArrayGrid::offsets_in(box, order, strides));
  order.pop_back();
  const std::vector<Index> starts = ArrayGrid::offsets_in(box, order, strides);
  Column taken;
  column.view().visit([&]<class T>(const T* values) {
    const auto copy = allocate<HostArray<T>>("taken_rows", std::ssize(starts) * length);
    // In short pieces of a few lines at a time, so that a transpose uses each cache line that it reads.
    constexpr Index band = 16;
    constexpr Index piece = 256;
    for_host_parts("take_box", std::ssize(starts), [&](int /*part*/, Span own) {
      for (Index top = own.begin; top < own.end; top += band) {
        for (Index left = 0; left < length; left += piece) {
          for (Index line = top; line < std::min(top + band, own.end); ++line)
            copy_strided(values + starts[line] + left * step, step, std::min(piece, length - left),
                         &copy(line * length + left));
        }
      }
    });
    taken = column_of(copy, column.view().fill);
  });
  return taken;
}

bool stored_alike(const Column& whole, const Column& part) {
  return whole.is_text() == part.is_text() && whole.storage() == part.storage() &&
         (std::isnan(part.view().fill) || part.view().fill == whole.view().fill);
}

Column concatenate(const std::vector<Column>& parts) {
  if (parts.size() == 1) return parts[0];
  Index rows = 0;
  for (const Column& part : parts) rows += part.size();
  const auto filled = std::ranges::find_if(parts, [](const Column& part) { return !std::isnan(part.view().fill); });
  const Column& model = filled == parts.end() ? parts[0] : *filled;
  Column joined;
  if (!model.is_text() && std::ranges::all_of(parts, [&](const Column& part) { return stored_alike(model, part); })) {
    parts[0].view().visit([&]<class T>(const T* /*values*/) {
      const auto all = allocate<HostArray<T>>("joined_rows", rows);
      T* next = all.data();
      for (const Column& part : parts) next = std::copy_n(static_cast<const T*>(part.view().data), part.size(), next);
      joined = column_of(all, model.view().fill);
    });
    return joined;
  }
  std::vector<Column> labels(parts.size());
  std::ranges::transform(parts, labels.begin(), &Column::as_labels);
  if (std::ranges::any_of(labels, &Column::is_text)) return join_texts(labels);
  std::vector<double> numbers;
  numbers.reserve(rows);
  for (const Column& part : parts) {
    for (Index row = 0; row < part.size(); ++row) numbers.push_back(part.value(row));
  }
  return Column(std::move(numbers));
}

Table concatenate(const std::vector<Table>& parts) {
  Index rows = 0;
  for (const Table& part : parts) rows += part.rows();
  Table joined(rows);
  const auto first = std::ranges::find_if(parts, [](const Table& part) { return !part.columns().empty(); });
  if (first == parts.end()) return joined;
  for (const auto& entry : first->columns()) {
    std::vector<Column> columns;
    for (const Table& part : parts) {
      if (!part.columns().empty()) columns.push_back(part[entry.first]);
    }
    joined.add(entry.first, concatenate(columns));
  }
  return joined;
}

Table select_columns(const Table& table, const std::vector<std::string>& names) {
  Table selected(table.rows());
  for (const std::string& name : names) {
    if (!selected.has(name)) selected.add(name, table[name]);
  }
  return selected;
}

double bytes_of(const Table& table) {
  std::size_t bytes = 0;
  for (const auto& entry : table.columns()) {
    const Column& column = entry.second;
    column.view().visit([&](const auto* values) { bytes += 256 + column.size() * sizeof(*values); });
    if (!column.is_text()) continue;
    for (const std::string& text : column.texts()) bytes += sizeof(std::string) + text.size();
  }
  return static_cast<double>(bytes);
}

void pack_table(const Table& table, Packer& packer) {
  packer.put(table.rows());
  packer.put(std::ssize(table.columns()));
  for (const auto& entry : table.columns()) {
    const Column& column = entry.second;
    packer.put(entry.first);
    packer.put(column.storage());
    packer.put(column.view().fill);
    packer.put(column.is_text());
    column.view().visit([&](const auto* values) { packer.put_array(values, column.size()); });
    if (column.is_text()) packer.put(column.texts());
  }
}

Bytes pack_table(const Table& table) {
  Packer packer;
  packer.reserve(static_cast<Index>(bytes_of(table)));
  pack_table(table, packer);
  return std::move(packer).finish();
}

Table unpack_table(Unpacker& unpacker) {
  Table table(unpacker.get<Index>());
  for (auto left = unpacker.get<Index>(); left > 0; --left) {
    const auto name = unpacker.get<std::string>();
    const ColumnView form{nullptr, unpacker.get<Storage>(), unpacker.get<double>()};
    if (unpacker.get<bool>()) {
      const auto* codes = unpacker.view_array<std::int32_t>(table.rows());
      table.add(name, Column({codes, codes + table.rows()}, unpacker.get<std::vector<std::string>>()));
      continue;
    }
    form.visit([&]<class T>(const T* /*values*/) {
      table.add(name, Column(unpacker.view_array<T>(table.rows()), table.rows(), unpacker.owner(), form.fill));
    });
  }
  return table;
}

Table unpack_table(Bytes bytes) {
  if (bytes.empty()) return {};
  Unpacker unpacker(std::move(bytes));
  return unpack_table(unpacker);
}

Table table_of(const HostMatrix<double>& columns, const std::vector<std::string>& names) {
  const auto owner = std::make_shared<HostMatrix<double>>(columns);
  Table table(static_cast<Index>(columns.extent(1)));
  for (Index i = 0; i < std::ssize(names); ++i) table.add(names[i], Column(row_of(columns, i), table.rows(), owner));
  return table;
}

}  // namespace tamarack::internal
