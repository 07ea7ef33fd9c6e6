#include "jobs/result_file.hpp"

#include <cmath>
#include <filesystem>
#include <unordered_set>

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

/// The telling values of each column, over all ranks.
std::vector<Column> model_columns(const Source& source, const std::vector<std::string>& names,
                                  const Communicator& ranks) {
  std::vector<std::vector<Column>> parts(names.size());
  ranks.collective_try([&] {
    for (const Span& chunk : source.chunks) {
      const Table table = source.read(chunk, names);
      for (std::size_t i = 0; i < names.size(); ++i) parts[i].push_back(telling_values(table[names[i]]));
    }
  });
  std::vector<Column> models;
  for (std::size_t i = 0; i < names.size(); ++i) {
    Table own;
    if (!parts[i].empty()) own.add(names[i], concatenate(parts[i]));
    models.push_back(merge_tables(own, [](const Table& table) { return table; }, ranks)[names[i]]);
  }
  return models;
}

/// The root takes the table that each run makes, in the order of the rows. An error is thrown on all ranks.
void pass_through_root(const ResultFile& file, const Communicator& ranks, const std::function<Table(Index run)>& make,
                       const std::function<void(const Table&)>& take) {
  HeldError error;
  for (const Stretch& stretch : gather_stretches(file.runs(), ranks)) {
    const auto owner = static_cast<int>(stretch.rank);
    if (ranks.is_root()) {
      Bytes sent = owner == 0 ? Bytes() : ranks.receive(owner);
      error.attempt([&] { take(owner == 0 ? make(stretch.number) : unpack_table(std::move(sent))); });
    } else if (owner == ranks.rank()) {
      Bytes rows;
      error.attempt([&] { rows = pack_table(make(stretch.number)); });
      ranks.send(rows, 0);
    }
  }
  error.share(ranks);
}

/// Text of varying length has no place that is known beforehand, so the root keeps it until it lays out the file.
class LongTexts {
 public:
  LongTexts(const ResultFile& file, const std::vector<Column>& models, const Communicator& ranks)
      : spool_(file.source.budget.spool_bytes()) {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < models.size(); ++i) {
      if (are_long(models[i])) names.push_back(file.copied[i]);
    }
    if (names.empty()) return;
    pass_through_root(
        file, ranks, [&](Index run) { return select_columns(join_run(file, run), names); },
        [&](const Table& table) { tables_ = spool_.add(table) + 1; });
  }

  static bool are_long(const Column& model) { return model.is_text() && hdf5::are_too_long_to_pad(model.texts()); }

  void write(const hdf5::OutputGroup& root) const {
    Index first_row = 0;
    for (Index number = 0; number < tables_; ++number) {
      const Table table = spool_.read(number);
      for (const auto& [name, column] : table.columns())
        root.write_texts(hdf5::dataset_name(name), first_row, column.as_text());
      first_row += table.rows();
    }
  }

 private:
  Spool spool_;
  Index tables_ = 0;
};

void lay_out_copied(const ResultFile& file, const hdf5::OutputGroup& root, const std::string& name, const Column& model,
                    Index rows) {
  const std::string stored = hdf5::dataset_name(name);
  LongTexts::are_long(model) ? root.add_varying_texts(stored, rows) : root.reserve_column(name, model, rows);
  if (file.has_text_fill && model.is_text()) root.set("_FillValue", std::string(text_fill), stored);
  const auto units = file.source.time_encoding.own.find(name);
  if (units == file.source.time_encoding.own.end()) return;
  root.set("units", units->second.units, stored);
  if (!units->second.calendar.empty()) root.set("calendar", units->second.calendar, stored);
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
  const hdf5::TableReader* reader = data.reader();
  if (reader == nullptr) return write_hdf5(output, data.is_csv());
  if (const std::optional<ArrayGrid>& grid = reader->grid()) return write_grid(output, *reader, *grid, target);
  // Only one file gives a coordinate that was not asked for.
  const bool loses_coordinate =
      data.has_several_files() && reader->has_coordinate() && !source.has(reader->dimension());
  loses_coordinate ? write_hdf5(output, false) : write_series(output, *reader, target);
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
    const bool varies =
        reader.group().has_member(file.time) && hdf5::dimensions_of(reader.group().member(file.time)).size() > 1;
    if (source.rows != grid.rows()) {
      Index cells = 1;
      for (const CellAxis& axis : source.cell_axes) cells *= axis.length;
      file.times.end = file.grid.axes[grid.time_axis].size = source.rows / cells;
      file.joined_times = varies ? Column() : source.read(file.times, {file.time})[file.time];
      if (source.time_encoding.own.contains(file.time))
        file.joined_units = source.time_encoding.own.at(file.time).units;
    }
    // A time that differs from cell to cell has no one span.
    if (!selector || source.rows == 0 || varies || reader.group().is_non_coordinate(file.time)) return;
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
  output.write_stream([&](const Descriptor* stream) {
    std::vector<std::string> header = copied;
    header.insert(header.end(), names.begin(), names.end());
    ranks.collective_try([&] {
      if (stream != nullptr) write_csv_header(header, *stream);
    });
    pass_through_root(
        *this, ranks, [&](Index run) { return csv_run(*this, run); },
        [&](const Table& table) { write_csv_rows(table, *stream); });
  });
}

void ResultFile::write_hdf5(const RootOutput& output, bool infer_types, const hdf5::SeriesOutput* series) const {
  std::vector<Column> models = model_columns(source, copied, output.ranks());
  const std::unordered_set<std::string> texts(kept_as_text.begin(), kept_as_text.end());
  std::vector<bool> inferred;
  for (std::size_t i = 0; i < copied.size(); ++i) {
    inferred.push_back(infer_types && !texts.contains(copied[i]) && models[i].is_text() &&
                       std::ranges::all_of(models[i].texts(), is_plain_number));
    if (inferred[i]) models[i] = models[i].as_numbers(copied[i]);
  }
  const LongTexts long_texts(*this, models, output.ranks());
  const std::vector<Index> firsts = first_rows(*this, output.ranks());
  const auto lay_out = [&](const hdf5::OutputGroup& root) {
    for (std::size_t i = 0; i < copied.size(); ++i) lay_out_copied(*this, root, copied[i], models[i], firsts.back());
    for (const std::string& name : names) root.reserve_column(name, Column(std::vector<double>()), firsts.back());
    long_texts.write(root);
    if (series != nullptr) series->describe(root, copied, names, firsts.back());
  };
  hdf5::write_file(output, lay_out, [&](const hdf5::RowWriter& writer) {
    for (Index run = 0; run < std::ssize(runs()); ++run) {
      const Table table = join_run(*this, run);
      Index array = 0;
      for (Index i = 0; i < std::ssize(table.columns()); ++i) {
        if (i < std::ssize(copied) && LongTexts::are_long(models[i])) continue;
        Column column = table.columns()[i].second;
        if (i < std::ssize(copied) && inferred[i]) column = column.as_numbers(copied[i]);
        if (i < std::ssize(copied) && !stored_alike(models[i], column))
          column = concatenate({take_rows(models[i], {}), column});
        writer.write(array++, firsts[run], column);
      }
    }
  });
}

}  // namespace tamarack::internal
