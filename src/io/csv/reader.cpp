#include "io/csv/reader.hpp"

#include <fmt/ranges.h>

#include "core/kokkos.hpp"
#include "core/text.hpp"
#include "data/wide.hpp"
#include "io/csv/piece.hpp"
#include "io/csv/remarks.hpp"
#include "io/csv/text.hpp"
#include "time/date_format.hpp"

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
  bool compact = false;
  NumberStyles styles;
  // Any large number would pass for Unix seconds.
  const std::string& format = columns.options.date_format;
  bool dates = !format.empty() && format.find("%s") == std::string::npos;
  for (const std::vector<std::string>& fields : columns.layout.first_rows) {
    if (place >= fields.size() || is_missing_number(fields[place]) || columns.listed.has(fields[place])) continue;
    const std::string& mark = columns.options.thousands;
    std::string number = mark.empty() ? fields[place] : without_thousands(fields[place], mark).value_or(fields[place]);
    number = with_decimal_point(number).value_or(number);
    constexpr std::size_t date_digits = 8;
    text = text || !survives_as_number(number, parse_number(number));
    styles.see(number);
    compact = compact || number.size() >= date_digits;
    dates = dates && restate_time(fields[place], format);
  }
  if (!text && !(dates && compact)) return styles.has_numbers() && !styles.are_mixed() ? Use::as_found : Use::spellings;
  return dates ? Use::times : Use::labels;
}

bool expects_decimal_commas(const CsvColumns& columns) {
  const TextOptions& options = columns.options;
  if (!options.decimal.empty()) return options.decimal == ",";
  if (options.thousands == "." || options.thousands == ",") return options.thousands == ".";
  return columns.layout.separator == ';' || shows_decimal_commas(columns.layout);
}

/// Returns a note for each.
std::vector<std::string> skip_rows_of_units(CsvColumns& columns) {
  CsvLayout& layout = columns.layout;
  std::vector<std::string> notes(count_rows_of_units(columns));
  for (std::size_t row = 0; row < notes.size(); ++row) {
    const std::string text = fmt::format("{}", fmt::join(layout.first_rows[row], std::string(1, layout.separator)));
    notes[row] = "a row of units in " + columns.source + " was passed over: " + in_quotes(text);
    layout.header_end = layout.row_ends[row];
  }
  layout.first_rows.erase(layout.first_rows.begin(), layout.first_rows.begin() + std::ssize(notes));
  return notes;
}

void plan_uses(CsvColumns& columns, std::vector<ColumnRequest> requests, bool all_columns) {
  std::vector<std::string>& names = columns.layout.names;
  columns.has_decimal_commas = expects_decimal_commas(columns);
  request_wide_columns(requests, names, columns.options.wide, columns.source);
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t place = 0; place < names.size(); ++place) {
    if (all_columns && names[place].empty()) names[place] = "column_" + std::to_string(place + 1);
    if (all_columns)
      requests.push_back({names[place], use_as_found(columns, place), false, ColumnRequest::Blanks::level});
    places[names[place]] = place;
  }
  columns.uses.resize(names.size(), Use::presence);
  columns.keeps_blanks.resize(names.size());
  for (const ColumnRequest& request : resolve_requests(requests, names, columns.source)) {
    const std::size_t place = places[request.name];
    columns.uses[place] = request.use;
    columns.keeps_blanks[place] = request.blanks != ColumnRequest::Blanks::absent && request.use != Use::times;
  }
}

/// Joins pieces into chunks.
class Chunker {
 public:
  /// `bytes` is about how many the rank will read.
  Chunker(const CsvColumns& columns, const CsvChunks& chunks, Index bytes)
      : text_cells(columns.uses.size()),
        styles(columns.uses.size()),
        columns_(columns),
        chunks_(chunks),
        bytes_(bytes),
        numbers_(columns.uses.size()),
        texts_(columns.uses.size()) {}

  void add(const CsvPiece& piece) {
    marks.add(piece.marks);
    if (holds_rows() && rows + piece.table.rows() - taken_ > limit()) flush();
    const double rows_per_byte = static_cast<double>(piece.table.rows()) / static_cast<double>(piece.bytes + 1);
    const Index room =
        holds_rows() ? 0 : std::min(limit(), static_cast<Index>(1.1 * rows_per_byte * static_cast<double>(bytes_)));
    auto entry = piece.table.columns().begin();
    for (std::size_t place = 0; place < text_cells.size(); ++place) {
      text_cells[place] += piece.text_cells[place];
      styles[place].add(piece.styles[place]);
      if (columns_.uses[place] == Use::presence) continue;
      const Column& column = (entry++)->second;
      if (column.is_text()) {
        texts_[place].reserve(room);
        texts_[place].add(column);
      } else {
        const auto* values = static_cast<const double*>(column.view().data);
        reserve_huge(numbers_[place], room);
        numbers_[place].insert(numbers_[place].end(), values, values + column.size());
      }
    }
    rows += piece.table.rows();
  }

  void flush() {
    Table chunk(rows - taken_);
    for (std::size_t place = 0; place < text_cells.size(); ++place) {
      const Use use = columns_.uses[place];
      const std::string& name = columns_.layout.names[place];
      if (use == Use::presence) continue;
      const Column column =
          use < Use::spellings ? Column(std::exchange(numbers_[place], {})) : std::exchange(texts_[place], {}).finish();
      const bool restated = use == Use::times && !columns_.options.date_format.empty();
      chunk.add(name, restated ? restate_times(column, name, columns_.options.date_format, columns_.source) : column);
    }
    chunks_.take(chunk);
    taken_ = rows;
  }

  [[nodiscard]] bool holds_rows() const { return rows > taken_; }

  Index rows = 0;
  DecimalMarks marks;
  std::vector<Index> text_cells;
  std::vector<NumberStyles> styles;

 private:
  [[nodiscard]] Index limit() const { return taken_ == 0 ? chunks_.first_rows : chunks_.later_rows; }

  const CsvColumns& columns_;
  const CsvChunks& chunks_;
  Index bytes_;
  std::vector<std::vector<double>> numbers_;  ///< by field, as below
  std::vector<TextColumnBuilder> texts_;
  Index taken_ = 0;
};

/// While threads parse some pieces, one joins those before them, and one reads those after.
void read_pieces(CsvText& text, const CsvColumns& columns, std::size_t bytes, Chunker& chunker) {
  const int count = 8 * host_parts();
  std::vector<CsvPiece> parsed;
  for (std::vector<CsvText::Lines> lines = text.next(count, bytes); !lines.empty() || !parsed.empty();) {
    std::vector<CsvText::Lines> later;
    std::vector<CsvPiece> pieces(lines.size());
    for_host_tasks("parse_csv", 2 + std::ssize(lines), [&](Index task) {
      if (task == 0) {
        for (const CsvPiece& piece : std::exchange(parsed, {})) chunker.add(piece);
      } else if (task == 1) {
        later = text.next(count, bytes);
      } else {
        const CsvText::Lines& own = lines[task - 2];
        pieces[task - 2] = {columns, own.text, own.first_line, own.count};
      }
    });
    parsed = std::move(pieces);
    lines = std::move(later);
  }
  if (chunker.holds_rows()) chunker.flush();
}

CsvContents contents_of(const CsvColumns& columns, const Chunker& chunker, bool all_columns,
                        const Communicator& ranks) {
  const std::vector<Index> text_cells = ranks.sum(chunker.text_cells);
  std::vector<NumberStyles> styles = all_columns ? ranks.gather_all(chunker.styles) : chunker.styles;
  for (std::size_t i = text_cells.size(); i < styles.size(); ++i) styles[i % text_cells.size()].add(styles[i]);
  CsvContents contents;
  for (std::size_t place = 0; place < text_cells.size(); ++place) {
    if (columns.uses[place] != Use::presence)
      contents.columns.push_back({columns.layout.names[place], columns.uses[place], text_cells[place], styles[place]});
  }
  return contents;
}

}  // namespace

CsvContents read_csv(const std::string& path, const std::vector<ColumnRequest>& requests, bool all_columns,
                     const TextOptions& options, const CsvChunks& chunks, const Communicator& ranks,
                     const MissingValues& listed) {
  std::unique_ptr<CsvText> text;
  std::unique_ptr<CsvColumns> columns;
  std::vector<std::string> notes;
  ranks.collective_try([&] {
    text = std::make_unique<CsvText>(path, options.encoding);
    columns = std::make_unique<CsvColumns>(
        CsvColumns{text->name(), CsvLayout(text->name(), text->start(), requests), {}, options});
    columns->listed = listed;
    notes = skip_rows_of_units(*columns);
    plan_uses(*columns, requests, all_columns);
    text->find_rows(columns->layout.header_end, columns->layout.line_end,
                    [&](std::string_view lines) { return find_footer(*columns, lines); });
  });
  text->share(ranks);

  constexpr Index usual_columns = 25;
  const Index read = std::ssize(columns->uses) - std::ranges::count(columns->uses, Use::presence);
  Index crowding = all_columns ? divide_up(read, usual_columns) : 1;
  if (!options.wide.empty()) crowding = read;
  const CsvChunks fewer{divide_up(chunks.first_rows, crowding), divide_up(chunks.later_rows, crowding), chunks.take};
  Chunker chunker(*columns, fewer, text->size() / ranks.size());
  // Each piece costs as much for every column as a few rows do.
  const Index longest_piece = std::max<Index>(1 << 17, 512 * read);
  const auto piece_bytes =
      static_cast<std::size_t>(std::clamp<Index>(chunks.later_rows / host_parts(), 1, longest_piece));
  ranks.collective_try([&] { read_pieces(*text, *columns, piece_bytes, chunker); });
  if (ranks.sum(chunker.rows) == 0 && ranks.is_root()) chunker.flush();

  CsvContents contents = contents_of(*columns, chunker, all_columns, ranks);
  DecimalMarks marks;
  for (const DecimalMarks& own : ranks.gather_all(std::vector{chunker.marks})) marks.add(own);
  if (std::ranges::none_of(contents.columns,
                           [](const CsvContents::Found& found) { return found.better_use().has_value(); }))
    marks.check(text->name(), columns->has_decimal_commas, !options.thousands.empty());
  contents.notes = std::move(notes);
  if (!text->footer().empty())
    contents.notes.push_back("the footer of " + text->name() + " was passed over: " + in_quotes(trim(text->footer())));
  return contents;
}

}  // namespace tamarack::internal
