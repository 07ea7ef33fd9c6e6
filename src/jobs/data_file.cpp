#include "jobs/data_file.hpp"

#include <filesystem>

#include <tamarack/error.hpp>

#include "core/descriptor.hpp"
#include "core/text.hpp"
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
    CsvContents contents =
        read_csv(path_, request.columns, all_columns, text,
                 {ranks.size() == 1 ? budget.block_rows() : budget.chunk_rows(), budget.chunk_rows(), take}, ranks);
    for (const std::string& name : contents.mistaken) {
      if (is_stream())
        throw Error(
            "column " + in_quotes(name) +
            " starts with numbers and goes on with text, which takes a second reading; save the data to a file");
      request.columns.push_back({name, ColumnRequest::Use::labels});
    }
    if (!contents.mistaken.empty()) continue;
    const Index first = ranks.sum_before({rows})[0];
    for (Span& chunk : chunks) chunk = {first + chunk.begin, first + chunk.end};
    const auto read = [spool, chunks](Span wanted, const std::vector<std::string>& /*names*/) {
      Table table = spool->read(std::ranges::lower_bound(chunks, wanted.begin, {}, &Span::begin) - chunks.begin());
      table.set_origin({wanted.begin});
      return table;
    };
    return {ranks.sum(rows), std::move(contents.columns), chunks, read, false, budget};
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
