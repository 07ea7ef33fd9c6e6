#include "io/csv/layout.hpp"

#include <array>
#include <map>
#include <unordered_set>

#include <iconv.h>

#include "core/text.hpp"
#include "io/csv/cells.hpp"
#include "io/csv/parser.hpp"

namespace tamarack::internal {
namespace {

using Fields = std::vector<std::string>;

struct SampleRow {
  Fields fields;
  Index line;
  std::size_t end;  ///< in bytes

  [[nodiscard]] std::size_t filled() const { return fields.size() - std::ranges::count(fields, ""); }
  [[nodiscard]] bool has_number() const {
    return std::ranges::any_of(fields,
                               [](const std::string& text) { return parse_number(text) || with_decimal_point(text); });
  }
};

/// The first rows that are not blank, as one separator splits them.
struct Sample {
  Sample(const std::string& source, std::string_view start, char own_separator) : separator(own_separator) {
    constexpr std::size_t most_rows = 300;
    CsvParser parser(source, separator, 1, false, *this);
    while (done_ < start.size() && rows.size() < most_rows) {
      const std::size_t begin =
          std::exchange(done_, std::min(start.find_first_of("\r\n", done_), start.size() - 1) + 1);
      parser.feed(start.substr(begin, done_ - begin));
    }
    parser.finish();
    if (!rows.empty()) guess_header();
  }

  void field(std::string_view text, bool /*quoted_na*/, Index /*line*/) { fields_.emplace_back(trim(text)); }

  void end_row(Index line) {
    SampleRow row{std::exchange(fields_, {}), line, done_};
    if (row.filled() > 0) rows.push_back(std::move(row));
  }

  char separator;
  std::vector<SampleRow> rows;
  std::size_t header = 0;
  Index agreeing = 0;  ///< rows as wide as the header, if that has several fields

 private:
  void guess_header() {
    std::map<std::size_t, Index> widths{{1, 0}};
    for (const SampleRow& row : rows) widths[row.fields.size()] += row.fields.size() > 1 ? 1 : 0;
    std::size_t width = 1;
    for (const auto& [own, count] : widths) width = count >= widths[width] ? own : width;
    const auto is_full = [&](std::size_t row) {
      return rows[row].fields.size() == width && (2 * rows[row].filled() > width || !rows[row].fields.back().empty());
    };
    const auto is_all_names = [&](std::size_t row) { return is_full(row) && !rows[row].has_number(); };
    const auto is_comment = [&](std::size_t row) {
      return rows[row].fields[0].starts_with("# ") && !rows[row + 1].has_number();
    };
    while (header + 1 < rows.size() && (!is_full(header) || is_comment(header))) ++header;
    // Numbers below a narrower row are data under a short header, which is then an error.
    if (header > 0 && rows[header].has_number() && rows[header].line == rows[header - 1].line + 1) --header;
    const std::size_t next = header + 1;
    if (next + 1 < rows.size() && rows[next].line > rows[header].line + 1 && is_all_names(next) &&
        rows[next + 1].has_number())
      header = next;
    agreeing = rows[header].fields.size() == width ? widths[width] : 0;
  }

  Fields fields_;
  std::size_t done_ = 0;
};

std::string loosely(const std::string& name) {
  std::string loose = lower_case(name);
  for (std::size_t at = 0; (at = loose.find("\xc2\xa0", at)) != std::string::npos;) loose.erase(at, 2);
  if (loose.starts_with("# ")) loose.erase(0, 1);  // as NumPy writes a header
  std::erase_if(loose, [](char letter) { return letter == ' ' || letter == '_'; });
  return loose;
}

/// A name that something asks for exactly stands for nothing else.
Fields spelt_as_requested(Fields names, const std::vector<ColumnRequest>& requests) {
  const std::unordered_set<std::string> written(names.begin(), names.end());
  for (const ColumnRequest& request : requests) {
    if (written.contains(request.name) || request.name.empty()) continue;
    const std::string wanted = loosely(request.name);
    const auto is_rival = [&](const ColumnRequest& other) {
      return other.name != request.name && loosely(other.name) == wanted && std::ranges::count(names, other.name) == 0;
    };
    if (std::ranges::any_of(requests, is_rival)) continue;
    for (std::string& name : names) {
      if (loosely(name) == wanted && std::ranges::count(requests, name, &ColumnRequest::name) == 0) name = request.name;
    }
  }
  return names;
}

bool names_all(const Fields& fields, const std::vector<ColumnRequest>& requests) {
  const Fields names = spelt_as_requested(fields, requests);
  const std::unordered_set<std::string> known(names.begin(), names.end());
  return std::ranges::all_of(
      requests, [&](const ColumnRequest& request) { return request.optional || known.contains(request.name); });
}

}  // namespace

CsvLayout::CsvLayout(const std::string& source, std::string_view start, const std::vector<ColumnRequest>& requests) {
  if (start.find('\n') == std::string_view::npos && start.find('\r') != std::string_view::npos) line_end = '\r';
  // Commas come last, since they also stand in names and in numbers.
  std::vector<Sample> samples;
  for (const char candidate : {'\t', ';', '|', ','}) samples.emplace_back(source, start, candidate);
  std::erase_if(samples, [](const Sample& sample) { return sample.rows.empty(); });
  if (samples.empty()) throw Error(source + " is empty");
  std::ranges::stable_sort(samples, std::greater(), [](const Sample& sample) {
    const std::size_t width = sample.rows[sample.header].fields.size();
    return std::tuple(sample.agreeing, sample.agreeing > 0 ? 0 : width, width == 1 && sample.separator == ',');
  });
  const auto find_named_header = [&](Sample& sample) {
    for (std::size_t row = 0; row < sample.rows.size(); ++row) {
      const bool guessed = row == sample.header;
      if ((!guessed && sample.rows[row].has_number()) || !names_all(sample.rows[row].fields, requests)) continue;
      if (!names_all(sample.rows[sample.header].fields, requests)) sample.header = row;
      return true;
    }
    return false;
  };
  const auto named = std::ranges::find_if(samples, find_named_header);
  const Sample& best = named == samples.end() ? samples[0] : *named;
  separator = best.separator;
  const auto end_of = [&](const SampleRow& row) {
    return row.end + (start.substr(row.end - 1).starts_with("\r\n") ? 1 : 0);
  };
  header_end = end_of(best.rows[best.header]);
  require_utf8(source, start.substr(0, header_end), line_end, 1);
  names = spelt_as_requested(best.rows[best.header].fields, requests);
  for (std::size_t row = best.header + 1; row < best.rows.size(); ++row) {
    first_rows.push_back(best.rows[row].fields);
    row_ends.push_back(end_of(best.rows[row]));
  }
}

Fields CsvLayout::fields_of(std::string_view line) const {
  const Sample sample("", line, separator);
  return sample.rows.empty() ? Fields() : sample.rows[0].fields;
}

void require_text(const std::string& source, std::string_view start) {
  constexpr std::string_view needs_file =
      " holds netCDF or HDF5, which can be read only from a regular file that is not gzipped";
  constexpr std::string_view wide_letters = ", line 1: the text is UTF-16, not UTF-8; add --encoding UTF-16";
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> signatures{
      {{"\x89HDF", needs_file},
       {"CDF\x01", needs_file},
       {"CDF\x02", needs_file},
       {"CDF\x05", needs_file},
       {"PK\x03\x04", " is a workbook or a zip archive; save the table as CSV"},
       {"PAR1\x15", " is Parquet; save the table as CSV or HDF5"},
       {"\xff\xfe", wide_letters},
       {"\xfe\xff", wide_letters}}};
  for (const auto& [signature, remark] : signatures) {
    if (start.starts_with(signature)) throw Error(source + std::string(remark));
  }
  if (const std::size_t nul = start.find('\0'); nul != std::string_view::npos)
    require_utf8(source, start.substr(0, nul + 1), '\n', 1);
}

void require_utf8(const std::string& source, std::string_view lines, char line_end, Index first_line) {
  const auto reject = [&](std::size_t at, std::string_view cause) {
    reject_line(source, first_line + std::ranges::count(lines.substr(0, at), line_end), cause);
  };
  if (const std::size_t nul = lines.find('\0'); nul != std::string_view::npos) {
    reject(
        nul,
        "a NUL byte, so this is not UTF-8 text; is the file binary or damaged, or does it need --encoding UTF-16LE?");
  }
  unsigned char bits = 0;
  for (const unsigned char byte : lines) bits |= byte;
  if (bits < 0x80) return;
  const std::shared_ptr<void> decoder(iconv_open("UTF-8", "UTF-8"), iconv_close);
  std::string decoded(lines.size(), ' ');
  char* in = const_cast<char*>(lines.data());
  char* out = decoded.data();
  std::size_t left = lines.size();
  std::size_t room = left;
  iconv(decoder.get(), &in, &left, &out, &room);
  if (left > 0) {
    reject(lines.size() - left,
           fmt::format("byte 0x{:02X} is not UTF-8; state the file's encoding, as in --encoding windows-1252",
                       static_cast<unsigned char>(*in)));
  }
}

}  // namespace tamarack::internal
