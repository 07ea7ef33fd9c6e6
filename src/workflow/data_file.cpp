#include "workflow/data_file.hpp"

#include <filesystem>

#include <tamarack/error.hpp>

#include "core/descriptor.hpp"
#include "io/csv_reader.hpp"
#include "io/hdf5_table.hpp"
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

Source DataFile::open(const std::vector<ColumnRequest>& requests, RowBudget budget, const Communicator& ranks) const {
  Source source;
  // Refused before any rank reads, since a pipe may block.
  ranks.together([&] {
    if (ranks.size() > 1 && (path_ == standard_stream || fs::is_other(status_of(path_)))) {
      throw UsageError("every rank reads the data, so it must be a file, not standard input or a pipe");
    }
  });
  ranks.together([&] { source = is_csv() ? open_csv(requests, budget, ranks) : open_hdf5(requests, budget, ranks); });
  return source;
}

/// Only a pass from the start can tell where a row begins. So every rank makes one, and keeps its turn of the chunks.
Source DataFile::open_csv(const std::vector<ColumnRequest>& requests, RowBudget budget,
                          const Communicator& ranks) const {
  if (group_) throw Error(describe_path(path_) + " is not an HDF5 file, so it has no group " + describe_path(*group_));
  for (const ColumnRequest& request : requests) budget.row_bytes += request.use == ColumnRequest::Use::labels ? 60 : 8;
  const auto spool = std::make_shared<Spool>(budget.spool_bytes());
  std::vector<Span> chunks;
  const auto plan = [&](Index chunk) -> CsvChunks::Plan {
    if (ranks.size() == 1) return {chunk == 0 ? budget.block_rows() : budget.chunk_rows(), true};
    // They grow, since the length of the file is not known.
    const Index rows = Index{64} << std::min<Index>(chunk / ranks.size(), 30);
    return {std::min(rows, budget.chunk_rows()), chunk % ranks.size() == ranks.rank()};
  };
  const auto take = [&](const Table& table) {
    chunks.push_back({table.origin().first, table.origin().first + table.rows()});
    spool->add(table);
  };
  CsvContents contents = read_csv(path_, requests, {plan, take});
  const auto read = [spool, chunks](Span rows, const std::vector<std::string>& /*names*/) {
    Table table = spool->read(std::ranges::lower_bound(chunks, rows.begin, {}, &Span::begin) - chunks.begin());
    table.set_origin({rows.begin});
    return table;
  };
  return {contents.rows, std::move(contents.columns), chunks, read, false, budget};
}

Source DataFile::open_hdf5(const std::vector<ColumnRequest>& requests, RowBudget budget,
                           const Communicator& ranks) const {
  const auto table = std::make_shared<hdf5::TableReader>(path_, group_, requests);
  budget.row_bytes += table->row_bytes();
  const Span own = Span{0, table->rows()}.part(ranks.rank(), ranks.size());
  const bool whole =
      (ranks.size() == 1 && own.size() <= budget.whole_rows()) || (ranks.is_root() && table->rows() == 0);
  const auto read = [table](Span rows, const std::vector<std::string>& names) { return table->read(rows, names); };
  return {table->rows(), table->names(), whole ? std::vector{own} : cut_evenly(own, budget.chunk_rows()),
          read,          true,           budget};
}

}  // namespace tamarack::internal
