#include "jobs/data_file.hpp"

#include <filesystem>

#include <tamarack/error.hpp>

#include "core/descriptor.hpp"
#include "core/text.hpp"
#include "data/labels.hpp"
#include "io/csv/reader.hpp"
#include "shard/spool.hpp"

namespace tamarack::internal {
namespace {

namespace fs = std::filesystem;

fs::file_status status_of(const std::string& path) {
  std::error_code absent;
  return fs::status(path, absent);
}

/// Where the group's path starts, after the longest part that names a file.
std::size_t find_group_colon(const std::string& name) {
  if (fs::exists(status_of(name))) return std::string::npos;
  std::size_t colon = name.rfind(':');
  while (colon != std::string::npos && !fs::is_regular_file(status_of(name.substr(0, colon)))) {
    colon = colon == 0 ? std::string::npos : name.rfind(':', colon - 1);
  }
  return colon;
}

/// Whether a column of numbers as they were written loses nothing as numbers: no two texts are one number, and it is
/// not all blanks, which may be a level.
bool survives_as_numbers(const Source& source, const std::string& name, const Communicator& ranks) {
  constexpr Index most_compared = 1 << 20;
  const auto united = [](Labels a, Labels b) {
    return a.size() > most_compared ? a : unite(std::move(a), std::move(b));
  };
  Labels texts;
  ranks.collective_try([&] {
    for (const Span& chunk : source.chunks)
      texts = united(std::move(texts), {{}, source.read(chunk, {name})[name].texts()});
  });
  const auto unpacked = [](Bytes bytes) {
    return Labels{{}, Unpacker(std::move(bytes)).get<std::vector<std::string>>()};
  };
  texts = unpacked(ranks.merge_all(pack(texts.texts), [&](Bytes earlier, Bytes later) {
    return pack(united(unpacked(std::move(earlier)), unpacked(std::move(later))).texts);
  }));
  if (texts.size() > most_compared || (texts.size() == 1 && texts.has_blank())) return false;
  std::erase(texts.texts, "");
  // Numbers past 2^53 are no labels.
  return read_numerals(texts, Numerals::any).is_text() ||
         !read_numerals(texts, Numerals::any, Spellings::apart).is_text();
}

void read_numerals_as_numbers(Source& source, const CsvContents& contents, const Communicator& ranks) {
  std::vector<std::string> numerals = contents.numerals;
  for (const std::string& name : contents.doubtful) {
    if (survives_as_numbers(source, name, ranks)) numerals.push_back(name);
  }
  if (numerals.empty()) return;
  source.change_columns([numerals](const std::string& name, const Column& column) {
    return std::ranges::count(numerals, name) > 0 ? column.as_numbers(name) : column;
  });
}

}  // namespace

DataFile::DataFile(const std::string& name) {
  const std::size_t colon = find_group_colon(name);
  path_ = name.substr(0, colon);
  if (colon != std::string::npos) group_ = name.substr(colon + 1);
  is_hdf5_ = path_ != standard_stream && hdf5::is_hdf5(path_);
}

bool DataFile::is_stream() const { return path_ == standard_stream || fs::is_other(status_of(path_)); }

Dataset DataFile::dataset(const TextOptions& text, bool all_columns) {
  return [this, text, all_columns](const DataRequest& request, const Communicator& ranks) {
    check_date_format(text.date_format);
    // Refused before any rank reads, since a pipe may block.
    ranks.collective_try([&] {
      if (ranks.size() > 1 && is_stream())
        throw UsageError("every rank reads the data, so it must be a file, not standard input or a pipe");
      if (is_csv() && group_)
        throw Error(describe_path(path_) + " is not an HDF5 file, so it has no group " + describe_path(*group_));
    });
    if (is_csv()) return open_csv(request, text, all_columns, ranks);
    const RowBudget budget = request.budget(ranks);
    return ranks.collective_make([&] { return open_hdf5(request, budget, text, ranks); });
  };
}

Source DataFile::open_csv(DataRequest request, const TextOptions& text, bool all_columns,
                          const Communicator& ranks) const {
  constexpr double unknown_columns = 200;
  RowBudget budget = request.budget(ranks);
  budget.row_bytes += all_columns ? unknown_columns : 0;
  for (const ColumnRequest& column : request.columns)
    budget.row_bytes += column.use >= ColumnRequest::Use::labels ? 60 : 8;
  while (true) {
    const auto spool = std::make_shared<Spool>(budget.spool_bytes());
    std::vector<Span> chunks;
    Index rows = 0;
    const auto take = [&](const Table& table) {
      chunks.push_back({rows, rows + table.rows()});
      rows += table.rows();
      spool->add(table);
    };
    const CsvContents contents =
        read_csv(path_, request.columns, all_columns, text,
                 {ranks.size() == 1 ? budget.block_rows() : budget.chunk_rows(), budget.chunk_rows(), take}, ranks,
                 request.listed);
    for (const ColumnRequest& again : contents.mistaken) {
      if (is_stream())
        throw Error("column " + in_quotes(again.name) + " starts with numbers and goes on with " +
                    (again.use == ColumnRequest::Use::labels ? "text" : "some that are written in another way") +
                    ", which takes a second reading; save the data to a file");
      request.columns.push_back(again);
    }
    if (!contents.mistaken.empty()) continue;
    const Index first = ranks.sum_before({rows})[0];
    for (Span& chunk : chunks) chunk = {first + chunk.begin, first + chunk.end};
    const auto read = [spool, chunks](Span wanted, const std::vector<std::string>& /*names*/) {
      Table table = spool->read(std::ranges::lower_bound(chunks, wanted.begin, {}, &Span::begin) - chunks.begin());
      table.set_origin({wanted.begin});
      return table;
    };
    Source source{ranks.sum(rows), contents.columns, chunks, read, false, budget};
    read_numerals_as_numbers(source, contents, ranks);
    return source;
  }
}

Source DataFile::open_hdf5(const DataRequest& request, RowBudget budget, const TextOptions& text,
                           const Communicator& ranks) {
  const auto table =
      std::make_shared<hdf5::TableReader>(path_, group_, request.columns, request.time, text.date_format);
  reader_ = table;
  budget.row_bytes += table->row_bytes();
  const Span own = Span{0, table->rows()}.part(ranks.rank(), ranks.size());
  const bool whole =
      (ranks.size() == 1 && own.size() <= budget.whole_rows()) || (ranks.is_root() && table->rows() == 0);
  const auto read = [table](Span rows, const std::vector<std::string>& names) { return table->read(rows, names); };
  const std::vector<Span> chunks = whole ? std::vector{own} : cut_evenly(own, budget.chunk_rows());
  Source source{table->rows(), table->names(), chunks, read, true, budget, {request.time, table->units()}};
  source.name = table->group().name();
  if (const std::optional<ArrayGrid>& grid = table->grid()) {
    for (const int axis : grid->table_order()) {
      const std::string name = hdf5::key_of_axis(table->group(), grid->axes[axis].name);
      if (axis != grid->time_axis) source.cell_axes.push_back({name, grid->axes[axis].size, !table->is_index(name)});
    }
  }
  return source;
}

}  // namespace tamarack::internal
