#include "workflow/result_file.hpp"

#include <cmath>

#include "io/csv_writer.hpp"
#include "io/hdf5_output.hpp"
#include "shard/shuffle.hpp"

namespace tamarack::internal {
namespace {

Table join_run(const ResultFile& file, Index run) {
  Table joined = select_columns(file.source.read(file.results.runs()[run], file.copied), file.copied);
  const Table results = file.results.read(run);
  for (const std::string& name : file.names) joined.add(name, results[name]);
  return joined;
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
  ranks.together([&] {
    std::vector<Column> parts(source.chunks.size());
    std::ranges::transform(source.chunks, parts.begin(),
                           [&](Span chunk) { return telling_values(source.read(chunk, {name})[name]); });
    if (!parts.empty()) own.add(name, concatenate(parts));
  });
  return merge_tables(own, [](const Table& table) { return table; }, ranks)[name];
}

}  // namespace

void ResultFile::write_csv(const RootOutput& output) const {
  const Communicator& ranks = output.ranks();
  const std::vector<Stretch> stretches = gather_stretches(results.runs(), ranks);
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
          write_csv_rows(owner == 0 ? join_run(*this, stretch.number) : unpack_table(std::move(sent)), *stream);
        });
      } else if (owner == ranks.rank()) {
        Bytes rows;
        error.attempt([&] { rows = pack_table(join_run(*this, stretch.number)); });
        ranks.send(rows, 0);
      }
    }
    error.share(ranks);
  });
}

void ResultFile::write_hdf5(const RootOutput& output, bool infer_types) const {
  std::vector<Column> models;
  std::vector<bool> inferred;
  for (const std::string& name : copied) {
    const Column model = model_column(source, name, output.ranks());
    inferred.push_back(infer_types && model.is_text() && std::ranges::all_of(model.texts(), is_plain_number));
    models.push_back(inferred.back() ? model.as_numbers(name) : model);
  }
  const auto lay_out = [&](const hdf5::OutputGroup& root) {
    for (std::size_t i = 0; i < copied.size(); ++i) root.reserve_column(copied[i], models[i], source.rows);
    for (const std::string& name : names) root.reserve_column(name, Column(std::vector<double>()), source.rows);
  };
  hdf5::write_file(output, lay_out, [&](const hdf5::RowWriter& writer) {
    for (Index run = 0; run < std::ssize(results.runs()); ++run) {
      const Table table = join_run(*this, run);
      for (Index i = 0; i < std::ssize(table.columns()); ++i) {
        Column column = table.columns()[i].second;
        if (i < std::ssize(copied) && inferred[i]) column = column.as_numbers(copied[i]);
        if (i < std::ssize(copied) && !stored_alike(models[i], column))
          column = concatenate({take_rows(models[i], {}), column});
        writer.write(i, results.runs()[run].begin, column);
      }
    }
  });
}

}  // namespace tamarack::internal
