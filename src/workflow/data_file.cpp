#include "workflow/data_file.hpp"

#include <filesystem>

#include <tamarack/error.hpp>

#include "core/descriptor.hpp"
#include "core/text.hpp"
#include "io/csv_reader.hpp"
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

const ArrayGrid* OpenData::grid() const {
  if (!hdf5) return nullptr;
  const std::optional<ArrayGrid>& own = hdf5->grid();
  return own ? &*own : nullptr;
}

FitOptions OpenData::with_grid_keys(FitOptions options) const {
  if (grid() == nullptr) return options;
  std::vector<std::string> keys;
  for (const int axis : grid()->table_order()) {
    const std::string& name = grid()->axes[axis].name;
    if (axis != grid()->time_axis && std::ranges::count(options.group, name) == 0) keys.push_back(name);
  }
  options.group.insert(options.group.begin(), keys.begin(), keys.end());
  return options;
}

void OpenData::require_trained_axes(const GroupKeys& trained) const {
  for (std::size_t key = 0; grid() != nullptr && key < trained.columns.size(); ++key) {
    const auto axis = std::ranges::find(grid()->axes, trained.columns[key], &ArrayGrid::Axis::name);
    if (!hdf5->is_index(trained.columns[key]) || axis == grid()->axes.begin() + grid()->time_axis) continue;
    const Labels& labels = trained.labels[key];
    if (!labels.numbers.empty() && labels.numbers.back() + 1 == static_cast<double>(axis->size)) continue;
    throw Error("the axis " + in_quotes(axis->name) + " of " + hdf5->group().name() +
                " is not that of training, and has no coordinates that tell which of the model's cells it holds; add a "
                "coordinate variable of that name");
  }
}

bool DataFile::is_stream() const { return path_ == standard_stream || fs::is_other(status_of(path_)); }

OpenData DataFile::open(const DataRequest& request, const Communicator& ranks) const {
  check_date_format(request.text.date_format);
  OpenData data;
  // Refused before any rank reads, since a pipe may block.
  ranks.together([&] {
    if (ranks.size() > 1 && is_stream())
      throw UsageError("every rank reads the data, so it must be a file, not standard input or a pipe");
    if (is_csv() && group_)
      throw Error(describe_path(path_) + " is not an HDF5 file, so it has no group " + describe_path(*group_));
    if (!is_csv()) data = open_hdf5(request, ranks);
  });
  return is_csv() ? OpenData{open_csv(request, ranks)} : data;
}

Source DataFile::open_csv(DataRequest request, const Communicator& ranks) const {
  constexpr double unknown_columns = 200;
  RowBudget budget = request.budget;
  budget.row_bytes += request.all_columns ? unknown_columns : 0;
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
        read_csv(path_, request.columns, request.all_columns, request.text,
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

OpenData DataFile::open_hdf5(const DataRequest& request, const Communicator& ranks) const {
  const auto table =
      std::make_shared<hdf5::TableReader>(path_, group_, request.columns, request.time, request.text.date_format);
  RowBudget budget = request.budget;
  budget.row_bytes += table->row_bytes();
  const Span own = Span{0, table->rows()}.part(ranks.rank(), ranks.size());
  const bool whole =
      (ranks.size() == 1 && own.size() <= budget.whole_rows()) || (ranks.is_root() && table->rows() == 0);
  const auto read = [table](Span rows, const std::vector<std::string>& names) { return table->read(rows, names); };
  return {{table->rows(),
           table->names(),
           whole ? std::vector{own} : cut_evenly(own, budget.chunk_rows()),
           read,
           true,
           budget,
           {request.time, table->units()}},
          table};
}

}  // namespace tamarack::internal
