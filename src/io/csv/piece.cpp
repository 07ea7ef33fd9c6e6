#include "io/csv/piece.hpp"

#include "core/read_number.hpp"
#include "core/text.hpp"
#include "io/csv/parser.hpp"
#include "time/date_format.hpp"
#include "time/time_text.hpp"

namespace tamarack::internal {
namespace {

using Use = ColumnRequest::Use;

class RowSink {
 public:
  RowSink(const CsvColumns& columns, Index rows, CsvPiece& piece)
      : columns_(columns),
        piece_(piece),
        cells_(columns.uses.size()),
        has_thousands_(!columns.options.thousands.empty()) {
    for (std::size_t place = 0; place < cells_.size(); ++place) {
      cells_[place].use = columns.uses[place];
      if (cells_[place].holds_numbers()) cells_[place].numbers.reserve(rows);
    }
    piece.text_cells.resize(cells_.size());
    piece.styles.resize(cells_.size());
  }

  /// Empty fields wait until the row proves not to be blank.
  void field(std::string_view text, bool quoted_na, Index line) {
    const std::size_t place = fields_++;
    if ((text.empty() && cells_.size() > 1) || place >= cells_.size()) return;
    add_missing_before(place);
    ++stored_;
    Cells& cells = cells_[place];
    if (has_thousands_ && cells.use != Use::presence) text = ungrouped(text, place, line);
    if (cells.use == Use::numbers) {
      cells.numbers.push_back(number(text, place, line));
    } else if (cells.use == Use::as_found || cells.use == Use::spellings) {
      add_as_found(text, place, line);
    } else if (cells.use != Use::presence) {
      add_label(text, quoted_na, place, line);
    }
  }

  /// Most cells are unread, a label that starts with a digit, or a plain number, whose reading finds its end too.
  [[gnu::flatten]] std::size_t usual_fields(std::string_view bytes, Index line) {
    const char separator = columns_.layout.separator;
    const bool knows_points = line > piece_.marks.points.surely_decimal;
    std::size_t taken = 0;
    while (fields_ == stored_ && fields_ < cells_.size() && bytes[taken] > ' ' && bytes[taken] != separator &&
           !has_thousands_) {
      Cells& cells = cells_[fields_];
      const std::string_view rest(bytes.data() + taken, bytes.size() - taken);
      std::size_t length = 0;
      double value = 0;
      if (cells.use == Use::presence) {
        length = field_end(rest, 0, separator);
      } else if (cells.use == Use::labels) {
        if (rest[0] < '0' || rest[0] > '9' || columns_.has_decimal_commas) break;
        length = field_end(rest, 0, separator);
        if (rest[length - 1] <= ' ') break;
      } else if (cells.use == Use::numbers) {
        length =
            fast_float::from_chars(std::to_address(rest.begin()), std::to_address(rest.end()), value).ptr - rest.data();
        if (!knows_points && rest.substr(0, length).find('.') != std::string_view::npos) break;
      }
      const char after = rest[length];
      if (length == 0 || (after != separator && after != '\n' && after != '\r')) break;
      if (cells.use == Use::numbers) cells.numbers.push_back(value);
      if (cells.use == Use::labels) cells.labels.add(rest.substr(0, length));
      stored_ = ++fields_;
      taken += length + 1;
      if (after != separator) break;
    }
    return taken;
  }

  void end_row(Index line) {
    const bool blank = stored_ == 0 && fields_ <= cells_.size();
    if (!blank && fields_ != cells_.size()) {
      const bool short_header = rows_ == 0 && fields_ > cells_.size();
      reject_line(columns_.source, line,
                  fmt::format("the row has {}, but the header has {}{}", counted(static_cast<Index>(fields_), "field"),
                              cells_.size(), short_header ? "; does the header lack a name?" : ""));
    }
    if (!blank) add_missing_before(cells_.size());
    rows_ += blank ? 0 : 1;
    fields_ = stored_ = 0;
  }

  void finish() {
    piece_.table = Table(rows_);
    for (std::size_t place = 0; place < cells_.size(); ++place) {
      Cells& cells = cells_[place];
      if (cells.use == Use::presence) continue;
      piece_.table.add(columns_.layout.names[place],
                       cells.holds_numbers() ? Column(std::move(cells.numbers)) : std::move(cells.labels).finish());
    }
  }

 private:
  struct Cells {
    [[nodiscard]] bool holds_numbers() const { return use == Use::numbers || use == Use::as_found; }

    Use use = Use::presence;
    std::vector<double> numbers;
    TextColumnBuilder labels;
  };

  std::string_view ungrouped(std::string_view text, std::size_t place, Index line) {
    const std::string& mark = columns_.options.thousands;
    if (std::optional<std::string> number = without_thousands(trim(text), mark)) return ungrouped_ = std::move(*number);
    // Such a mark would now be read as a decimal one.
    if (cells_[place].use <= Use::spellings && text.find(mark) != std::string_view::npos &&
        (mark == "." ? parse_number(trim(text)).has_value() : mark == "," && with_decimal_point(trim(text))) &&
        !columns_.listed.has(text))
      reject(place, line,
             " has " + in_quotes(text) + ", whose digits are not grouped as --thousands " + mark + " says");
    return text;
  }

  void add_missing_before(std::size_t place) {
    for (; stored_ < place; ++stored_) {
      Cells& cells = cells_[stored_];
      if (cells.use != Use::presence) cells.holds_numbers() ? cells.numbers.push_back(missing) : add_blank(stored_);
    }
  }

  void add_blank(std::size_t place) {
    TextColumnBuilder& labels = cells_[place].labels;
    columns_.keeps_blanks[place] ? labels.add("") : labels.add_missing();
  }

  void add_as_found(std::string_view text, std::size_t place, Index line) {
    Cells& cells = cells_[place];
    const double value = number(text, place, line);
    if (!std::isnan(value)) piece_.styles[place].see(trim(text));
    if (cells.holds_numbers()) return cells.numbers.push_back(value);
    if (std::isnan(value)) return text.empty() ? add_blank(place) : cells.labels.add_missing();
    cells.labels.add(with_decimal_point(trim(text)).value_or(std::string(trim(text))));
  }

  [[noreturn]] void reject(std::size_t place, Index line, const std::string& cause) const {
    reject_line(columns_.source, line, "column " + in_quotes(columns_.layout.names[place]) + cause);
  }

  double number(std::string_view text, std::size_t place, Index line) {
    const std::optional<double> value = read_number(text);
    // After one sure decimal point, others tell nothing new.
    const bool is_usual = value && line > piece_.marks.points.surely_decimal &&
                          (cells_[place].use == Use::numbers || survives_as_number(text, value));
    return is_usual ? *value : other_number(text, value, place, line);
  }

  double other_number(std::string_view text, std::optional<double> value, std::size_t place, Index line) {
    const bool may_be_text = cells_[place].use != Use::numbers;
    text = trim(text);
    if (!value) value = parse_number(with_decimal_point(text).value_or(std::string(text)));
    if (value && (!may_be_text || survives_as_number(text, value))) {
      piece_.marks.see(text, line);
      return *value;
    }
    if (is_missing_number(text) || columns_.listed.has(text)) return missing;
    if (may_be_text) {
      ++piece_.text_cells[place];
      return missing;
    }
    if (const auto flag = parse_boolean(text)) return *flag ? 1 : 0;
    const bool grouped = text.find_first_not_of("+-0123456789.,' \xc2\xa0\xe2\x80\xaf\x99") == std::string_view::npos &&
                         text.find('-', 1) == std::string_view::npos && !has_thousands_;
    const bool dated = parse_time(text, {}).form != Time::Form::invalid;
    reject(place, line,
           " must hold numbers, but has " + in_quotes(text) +
               (grouped ? "; --thousands names the mark that groups digits" : "") +
               (dated ? "; only the --time column's dates count as numbers" : ""));
  }

  void add_label(std::string_view text, bool quoted_na, std::size_t place, Index line) {
    TextColumnBuilder& labels = cells_[place].labels;
    const bool is_time = cells_[place].use == Use::times;
    if (text.empty()) return add_blank(place);
    if (is_time ? is_missing_number(text) || columns_.listed.has(text) : is_missing_label(text, quoted_na))
      return labels.add_missing();
    const std::optional<std::string> number = columns_.has_decimal_commas ? with_decimal_point(text) : std::nullopt;
    if (number) text = *number;
    const Index known = labels.distinct();
    labels.add(text);
    if (is_time && labels.distinct() > known && !restate_time(std::string(text), columns_.options.date_format)) {
      reject(place, line, " has " + in_quotes(text) + why_no_time(std::string(text), columns_.options.date_format));
    }
  }

  const CsvColumns& columns_;
  CsvPiece& piece_;
  std::vector<Cells> cells_;
  bool has_thousands_;
  std::string ungrouped_;
  std::size_t fields_ = 0;  ///< of this row
  std::size_t stored_ = 0;
  Index rows_ = 0;
};

}  // namespace

CsvPiece::CsvPiece(const CsvColumns& columns, std::string_view lines, Index first_line, Index line_count)
    : bytes(std::ssize(lines)) {
  require_utf8(columns.source, lines, columns.layout.line_end, first_line);
  RowSink sink(columns, line_count + 1, *this);
  CsvParser parser(columns.source, columns.layout.separator, first_line, true, sink);
  parser.feed(lines);
  parser.finish();
  sink.finish();
}

}  // namespace tamarack::internal
