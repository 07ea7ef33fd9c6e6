#include "io/csv_reader.hpp"

#include "core/text.hpp"
#include "io/csv_piece.hpp"
#include "io/csv_text.hpp"
#include "table/reshape.hpp"
#include "table/time_text.hpp"

namespace tamarack::internal {
namespace {

using Use = ColumnRequest::Use;

bool shows_decimal_commas(const CsvLayout& layout) {
  return layout.separator != ',' && std::ranges::any_of(layout.first_rows, [](const auto& fields) {
           return std::ranges::any_of(fields, [](const std::string& text) {
             return with_decimal_point(text) && !may_group_thousands(text, text.find(','));
           });
         });
}

/// From a column's first rows.
Use use_as_found(const CsvColumns& columns, std::size_t place) {
  bool text = false;
  bool dates = !columns.date_format.empty();
  for (const std::vector<std::string>& fields : columns.layout.first_rows) {
    if (place >= fields.size() || is_missing_number(fields[place])) continue;
    const std::string number = with_decimal_point(fields[place]).value_or(fields[place]);
    text = text || !survives_as_number(number, parse_number(number));
    dates = dates && restate_time(fields[place], columns.date_format);
  }
  if (!text) return Use::as_found;
  return dates ? Use::times : Use::labels;
}

CsvColumns plan_columns(const CsvText& text, std::vector<ColumnRequest> requests, bool all_columns,
                        const TextOptions& options) {
  CsvColumns columns{text.name(), CsvLayout(text.name(), text.start(), requests), {}, options.date_format};
  std::vector<std::string>& names = columns.layout.names;
  columns.has_decimal_commas =
      options.decimal_comma || columns.layout.separator == ';' || shows_decimal_commas(columns.layout);
  for (std::size_t place = 0; all_columns && place < names.size(); ++place) {
    if (names[place].empty()) names[place] = "column_" + std::to_string(place + 1);
    requests.push_back({names[place], use_as_found(columns, place)});
  }
  columns.uses.resize(names.size(), Use::presence);
  for (const ColumnRequest& request : resolve_requests(requests, names, text.name())) {
    columns.uses[std::ranges::find(names, request.name) - names.begin()] = request.use;
  }
  return columns;
}

/// Joins pieces into chunks.
class Chunker {
 public:
  Chunker(const CsvColumns& columns, const CsvChunks& chunks)
      : text_cells(columns.uses.size()), columns_(columns), chunks_(chunks) {}

  void add(const CsvPiece& piece) {
    marks.add(piece.marks);
    for (std::size_t place = 0; place < text_cells.size(); ++place) text_cells[place] += piece.text_cells[place];
    if (rows > taken_ && rows + piece.table.rows() - taken_ > (taken_ == 0 ? chunks_.first_rows : chunks_.later_rows))
      flush();
    rows += piece.table.rows();
    pieces_.push_back(piece.table);
  }

  void flush() {
    const Table joined = concatenate(std::exchange(pieces_, {}));
    Table chunk(joined.rows());
    for (const auto& [name, column] : joined.columns()) {
      const auto place = std::ranges::find(columns_.layout.names, name) - columns_.layout.names.begin();
      const bool restated = columns_.uses[place] == Use::times && !columns_.date_format.empty();
      chunk.add(name, restated ? restate_times(column, name, columns_.date_format, columns_.source) : column);
    }
    chunks_.take(chunk);
    taken_ = rows;
  }

  [[nodiscard]] bool holds_rows() const { return rows > taken_; }

  Index rows = 0;
  DecimalMarks marks;
  std::vector<Index> text_cells;

 private:
  const CsvColumns& columns_;
  const CsvChunks& chunks_;
  std::vector<Table> pieces_;
  Index taken_ = 0;
};

}  // namespace

CsvContents read_csv(const std::string& path, const std::vector<ColumnRequest>& requests, bool all_columns,
                     const TextOptions& options, const CsvChunks& chunks, const Communicator& ranks) {
  std::unique_ptr<CsvText> text;
  std::unique_ptr<CsvColumns> columns;
  ranks.together([&] {
    text = std::make_unique<CsvText>(path);
    columns = std::make_unique<CsvColumns>(plan_columns(*text, requests, all_columns, options));
    text->skip_header(columns->layout.header_end, columns->layout.line_end);
  });
  text->share(ranks);

  Chunker chunker(*columns, chunks);
  // A row has at least two bytes, and most have many more.
  const auto piece_bytes = static_cast<std::size_t>(std::min<Index>(4 * chunks.later_rows, 1 << 19));
  ranks.together([&] {
    for (std::vector<CsvText::Lines> lines; !(lines = text->next(host_parts(), piece_bytes)).empty();) {
      std::vector<CsvPiece> pieces(lines.size());
      for_host_items("parse_csv", std::ssize(lines),
                     [&](Index i) { pieces[i] = {*columns, lines[i].text, lines[i].first_line, lines[i].count}; });
      for (const CsvPiece& piece : pieces) chunker.add(piece);
    }
    if (chunker.holds_rows()) chunker.flush();
  });
  if (ranks.sum(chunker.rows) == 0 && ranks.is_root()) chunks.take(CsvPiece(*columns, "", 1, 0).table);

  CsvContents contents;
  const std::vector<Index> text_cells = ranks.sum(chunker.text_cells);
  for (std::size_t place = 0; place < text_cells.size(); ++place) {
    if (columns->uses[place] != Use::presence) contents.columns.push_back(columns->layout.names[place]);
    if (text_cells[place] > 0) contents.mistaken.push_back(columns->layout.names[place]);
  }
  DecimalMarks marks;
  for (const DecimalMarks& own : ranks.gather_all(std::vector{chunker.marks})) marks.add(own);
  if (contents.mistaken.empty())
    marks.check(text->name(), columns->has_decimal_commas,
                options.decimal_comma || shows_decimal_commas(columns->layout));
  return contents;
}

}  // namespace tamarack::internal
