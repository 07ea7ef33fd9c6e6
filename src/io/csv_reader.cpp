#include "io/csv_reader.hpp"

#include <cstring>

#include "core/descriptor.hpp"
#include "core/text.hpp"
#include "io/csv_parser.hpp"

namespace tamarack::internal {
namespace {

using Use = ColumnRequest::Use;

/// Turns the first row into names, and the others into the requested columns.
class TableSink {
 public:
  TableSink(std::string source, std::vector<ColumnRequest> requests, const CsvChunks& chunks)
      : source_(std::move(source)), requests_(std::move(requests)), chunks_(chunks), plan_(chunks.plan(0)) {}

  void field(std::string_view text, bool quoted_na, Index line) {
    const std::size_t place = fields_++;
    if (columns_.empty()) {
      names_.emplace_back(text);
    } else if (place < columns_.size() && plan_.is_wanted) {
      Cells& column = columns_[place];
      if (column.use == Use::numbers) column.numbers.push_back(number(text, place, line));
      if (column.use == Use::labels) {
        const bool absent = text.empty() || (text == "NA" && !quoted_na) || text == "NaN" || text == "nan";
        absent ? column.labels.add_missing() : column.labels.add(text);
      }
    }
  }

  void end_row(Index line) {
    if (columns_.empty()) {
      columns_.resize(names_.size());
      requests_ = resolve_requests(requests_, names_, source_);
      for (const ColumnRequest& request : requests_) {
        columns_[std::ranges::find(names_, request.name) - names_.begin()].use = request.use;
      }
    } else if (fields_ == columns_.size()) {
      if (++rows_ == first_row_ + plan_.rows) end_chunk();
    } else {
      reject_line(source_, line,
                  fmt::format("the row has {}, but the header has {}", counted(static_cast<Index>(fields_), "field"),
                              names_.size()));
    }
    fields_ = 0;
  }

  CsvContents finish() && {
    if (columns_.empty()) throw Error(source_ + " is empty");
    if (rows_ > first_row_ || rows_ == 0) end_chunk();
    return {rows_, names_of(requests_)};
  }

 private:
  void end_chunk() {
    if (plan_.is_wanted) {
      Table table(rows_ - first_row_);
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        Cells cells = std::exchange(columns_[i], Cells{columns_[i].use, {}, {}});
        if (cells.use == Use::numbers) table.add(names_[i], Column(std::move(cells.numbers)));
        if (cells.use == Use::labels) table.add(names_[i], std::move(cells.labels).finish());
      }
      table.set_origin({first_row_});
      chunks_.take(table);
    }
    first_row_ = rows_;
    plan_ = chunks_.plan(++chunk_);
  }

  struct Cells {
    Use use = Use::presence;
    std::vector<double> numbers;
    TextColumnBuilder labels;
  };

  [[nodiscard]] double number(std::string_view text, std::size_t place, Index line) const {
    if (const auto value = parse_number(text)) return *value;
    text = trim(text);
    if (text.empty() || text == "NA") return missing;
    if (const auto value = parse_value(text)) return *value;
    reject_line(source_, line, "column " + in_quotes(names_[place]) + " must hold numbers, but has " + in_quotes(text));
  }

  std::string source_;
  std::vector<ColumnRequest> requests_;
  const CsvChunks& chunks_;
  CsvChunks::Plan plan_;
  Index chunk_ = 0;
  Index first_row_ = 0;  ///< of that chunk
  std::vector<std::string> names_;
  std::vector<Cells> columns_;  ///< empty until the header has ended
  std::size_t fields_ = 0;
  Index rows_ = 0;
};

/// Names what a file is, where its first bytes show that it is not comma-separated text.
void check_start(const std::string& source, std::string_view start) {
  if (start.starts_with("\x89HDF")) throw Error(source + " holds HDF5, which can be read only from a regular file");
  if (start.starts_with("CDF\x01") || start.starts_with("CDF\x02") || start.starts_with("CDF\x05")) {
    throw Error(source + " is netCDF-3; convert it with `nccopy -k nc4`");
  }
  if (start.find('\0') != std::string_view::npos) {
    throw Error(source + " has NUL bytes, so it is not UTF-8 text; is it UTF-16, compressed or a workbook?");
  }
  const std::string_view header = start.substr(0, start.find_first_of("\r\n"));
  const std::size_t separator = header.find_first_of(";\t");
  if (separator != std::string_view::npos && header.find(',') == std::string_view::npos) {
    reject_line(
        source, 1,
        fmt::format("the header is separated by {}, not commas", header[separator] == ';' ? "semicolons" : "tabs"));
  }
}

}  // namespace

CsvContents read_csv(const std::string& path, const std::vector<ColumnRequest>& requests, const CsvChunks& chunks) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  const Descriptor file = Descriptor::to_read(path);
  TableSink sink(file.name(), requests, chunks);
  CsvParser parser(file.name(), sink);

  std::vector<char> buffer(std::size_t{1} << 18U);
  std::string_view block(buffer.data(), file.read(buffer.data(), buffer.size()));
  if (block.starts_with(byte_order_mark)) block.remove_prefix(byte_order_mark.size());
  check_start(file.name(), block);
  while (true) {
    const std::string_view rest = parser.feed(block);
    std::memmove(buffer.data(), rest.data(), rest.size());
    block = {buffer.data(), rest.size() + file.read(buffer.data() + rest.size(), buffer.size() - rest.size())};
    if (block.size() == rest.size()) break;
    if (block.find('\0') != std::string_view::npos) throw Error(file.name() + " has NUL bytes; is it damaged?");
  }
  parser.finish(block);
  return std::move(sink).finish();
}

}  // namespace tamarack::internal
