#include "jobs/result_file.hpp"

#include <cmath>
#include <filesystem>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "io/csv/writer.hpp"
#include "io/hdf5/grid_output.hpp"
#include "io/hdf5/output.hpp"
#include "shard/shuffle.hpp"

namespace tamarack::internal {
namespace {

std::vector<Index> selected_rows(const ResultFile& file, Span rows) {
  return rows_in(file.selector(file.source.read(rows, {file.source.time_encoding.time})));
}

Table join_run(const ResultFile& file, Index run) {
  Table joined = select_columns(file.source.read(file.runs()[run], file.copied), file.copied);
  const Table results = file.results != nullptr ? file.results->read(run) : Table();
  for (const std::string& name : file.names) joined.add(name, results[name]);
  return file.selector ? take_rows(joined, selected_rows(file, file.runs()[run])) : joined;
}

/// CSV has no place for CF's units, so their counts become dates.
Table csv_run(const ResultFile& file, Index run) {
  const Table joined = join_run(file, run);
  Table dated(joined.rows());
  const TimeEncoding& time_encoding = file.source.time_encoding;
  for (const auto& [name, column] : joined.columns()) {
    const Times times =
        time_encoding.own.contains(name) && !column.is_text() ? time_encoding.times(column, name) : Times();
    dated.add(name, times.are_dates() ? times.as_text() : column);
  }
  return dated;
}

/// Where each of this rank's runs starts among the rows that are written, and then how many those are.
std::vector<Index> first_rows(const ResultFile& file, const Communicator& ranks) {
  std::vector<Span> own;  // a run's first row, and its count
  ranks.collective_try([&] {
    for (const Span& run : file.runs())
      own.push_back({run.begin, file.selector ? std::ssize(selected_rows(file, run)) : run.size()});
  });
  std::vector<Span> all = ranks.gather_all(own);
  std::ranges::sort(all, {}, &Span::begin);
  Index total = 0;
  for (Span& run : all) total += std::exchange(run.end, total);
  std::vector<Index> firsts(own.size() + 1, total);
  std::ranges::transform(own, firsts.begin(), [&](const Span& run) {
    return std::ranges::lower_bound(all, run.begin, {}, &Span::begin)->end;
  });
  return firsts;
}

std::string extension_of(const std::string& path) {
  return lower_case(std::filesystem::path(path).extension().string());
}

bool is_plain_number(const std::string& text) { return !read_numerals({{}, {text}}, Numerals::plain).is_text(); }

/// A few values that need all that the column does of a dataset: its longest text, a text that is no number, its fill.
Column telling_values(const Column& column) {
  if (column.is_text()) {
    const std::vector<std::string>& texts = column.texts();
    TextColumnBuilder chosen;
    if (!texts.empty()) chosen.add(*std::ranges::max_element(texts, {}, &std::string::size));
    if (const auto other = std::ranges::find_if_not(texts, is_plain_number); other != texts.end()) chosen.add(*other);
    return std::move(chosen).finish();
  }
  for (Index row = 0; !std::isnan(column.view().fill) && row < column.size(); ++row) {
    if (std::isnan(column.value(row))) return take_rows(column, std::span(&row, 1));
  }
  return take_rows(column, {});
}

/// The telling values of a column, over all ranks.
Column model_column(const Source& source, const std::string& name, const Communicator& ranks) {
  Table own;
  ranks.collective_try([&] {
    std::vector<Column> parts(source.chunks.size());
    std::ranges::transform(source.chunks, parts.begin(),
                           [&](Span chunk) { return telling_values(source.read(chunk, {name})[name]); });
    if (!parts.empty()) own.add(name, concatenate(parts));
  });
  return merge_tables(own, [](const Table& table) { return table; }, ranks)[name];
}

}  // namespace

bool names_netcdf(const std::string& path) { return extension_of(path) == ".nc" || extension_of(path) == ".nc4"; }

bool names_hdf5(const std::string& path) {
  return extension_of(path) == ".h5" || extension_of(path) == ".hdf5" || names_netcdf(path);
}

std::vector<std::string> identifying_columns(const Shard& shard, const std::vector<std::string>& results) {
  std::vector<std::string> names = shard.keys().columns;
  const std::string& time = shard.time_encoding().time;
  if (shard.source().has(time) && std::ranges::count(names, time) == 0) names.push_back(time);
  for (const std::string& name : names) {
    if (std::ranges::count(results, name) == 0) continue;
    throw Error("the output would have two columns named " + in_quotes(name) +
                "; rename the group or time column, and fit again");
  }
  return names;
}

std::vector<std::string> text_keys(const GroupKeys& keys) {
  std::vector<std::string> names;
  for (std::size_t key = 0; key < keys.columns.size(); ++key) {
    if (keys.labels[key].is_text()) names.push_back(keys.columns[key]);
  }
  return names;
}

void ResultFile::write(const RootOutput& output, const std::string& path, const DataFile& data,
                       const std::string& target) const {
  if (!names_hdf5(path)) return write_csv(output);
  // CSV has no types, so its keys were read as text. HDF5 has, and its readers expect numbers as numbers.
  if (data.is_csv()) return write_hdf5(output, true);
  const std::optional<ArrayGrid>& grid = data.reader()->grid();
  grid ? write_grid(output, *data.reader(), *grid, target) : write_series(output, *data.reader(), target);
}

void ResultFile::write_series(const RootOutput& output, const hdf5::TableReader& reader,
                              const std::string& target) const {
  const std::string& dimension = reader.dimension();
  const bool is_copied = std::ranges::count(copied, dimension) > 0;
  const bool name_is_taken =
      std::ranges::count(names, dimension) > 0 || (is_copied && std::ranges::count(reader.names(), dimension) == 0);
  if (dimension.empty() || name_is_taken || dimension != hdf5::dataset_name(dimension))
    return write_hdf5(output, false);
  ResultFile file = *this;
  if (!is_copied && reader.has_coordinate()) file.copied.push_back(dimension);
  const hdf5::SeriesOutput series{reader, source.time_encoding.time, target};
  file.write_hdf5(output, false, &series);
}

void ResultFile::write_grid(const RootOutput& output, const hdf5::TableReader& reader, const ArrayGrid& grid,
                            const std::string& target) const {
  hdf5::GridOutput file{reader.group(), grid, source.time_encoding.time, target, {0, grid.axes[grid.time_axis].size}};
  output.ranks().collective_try([&] {
    // A time that differs from cell to cell has no one span.
    if (!selector || source.rows == 0 || reader.group().is_non_coordinate(file.time)) return;
    const std::vector<Index> steps = selected_rows(*this, file.times);
    file.times = steps.empty() ? Span{} : Span{steps.front(), steps.back() + 1};
  });
  hdf5::write_file(
      output, [&](const hdf5::OutputGroup& root) { file.lay_out(root, names); },
      [&](const hdf5::RowWriter& writer) {
        for (Index run = 0; run < std::ssize(runs()); ++run) {
          const Table table = results->read(run);
          for (Index i = 0; i < std::ssize(names); ++i)
            file.write(writer, i, runs()[run], static_cast<const double*>(table[names[i]].view().data));
        }
      });
}

void ResultFile::write_csv(const RootOutput& output) const {
  const Communicator& ranks = output.ranks();
  const std::vector<Stretch> stretches = gather_stretches(runs(), ranks);
  output.write_stream([&](const Descriptor* stream) {
    HeldError error;
    std::vector<std::string> header = copied;
    header.insert(header.end(), names.begin(), names.end());
    if (stream != nullptr) error.attempt([&] { write_csv_header(header, *stream); });
    for (const Stretch& stretch : stretches) {
      const auto owner = static_cast<int>(stretch.rank);
      if (stream != nullptr) {
        Bytes sent = owner == 0 ? Bytes() : ranks.receive(owner);
        error.attempt([&] {
          write_csv_rows(owner == 0 ? csv_run(*this, stretch.number) : unpack_table(std::move(sent)), *stream);
        });
      } else if (owner == ranks.rank()) {
        Bytes rows;
        error.attempt([&] { rows = pack_table(csv_run(*this, stretch.number)); });
        ranks.send(rows, 0);
      }
    }
    error.share(ranks);
  });
}

void ResultFile::write_hdf5(const RootOutput& output, bool infer_types, const hdf5::SeriesOutput* series) const {
  std::vector<Column> models;
  std::vector<bool> inferred;
  for (const std::string& name : copied) {
    const Column model = model_column(source, name, output.ranks());
    inferred.push_back(infer_types && std::ranges::count(kept_as_text, name) == 0 && model.is_text() &&
                       std::ranges::all_of(model.texts(), is_plain_number));
    models.push_back(inferred.back() ? model.as_numbers(name) : model);
  }
  const std::vector<Index> firsts = first_rows(*this, output.ranks());
  const auto lay_out = [&](const hdf5::OutputGroup& root) {
    for (std::size_t i = 0; i < copied.size(); ++i) {
      root.reserve_column(copied[i], models[i], firsts.back());
      if (has_text_fill && models[i].is_text())
        root.set("_FillValue", std::string(text_fill), hdf5::dataset_name(copied[i]));
      const auto units = source.time_encoding.own.find(copied[i]);
      if (units == source.time_encoding.own.end()) continue;
      root.set("units", units->second.units, hdf5::dataset_name(copied[i]));
      if (!units->second.calendar.empty()) root.set("calendar", units->second.calendar, hdf5::dataset_name(copied[i]));
    }
    for (const std::string& name : names) root.reserve_column(name, Column(std::vector<double>()), firsts.back());
    if (series != nullptr) series->describe(root, copied, names, firsts.back());
  };
  hdf5::write_file(output, lay_out, [&](const hdf5::RowWriter& writer) {
    for (Index run = 0; run < std::ssize(runs()); ++run) {
      const Table table = join_run(*this, run);
      for (Index i = 0; i < std::ssize(table.columns()); ++i) {
        Column column = table.columns()[i].second;
        if (i < std::ssize(copied) && inferred[i]) column = column.as_numbers(copied[i]);
        if (i < std::ssize(copied) && !stored_alike(models[i], column))
          column = concatenate({take_rows(models[i], {}), column});
        writer.write(i, firsts[run], column);
      }
    }
  });
}

}  // namespace tamarack::internal
