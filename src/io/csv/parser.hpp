#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <exception>
#include <string>
#include <string_view>

#include <csv.h>
#include <fmt/format.h>
#include <tamarack/error.hpp>

#include "core/index.hpp"

namespace tamarack::internal {

/// Throws an Error about one line of a file.
[[noreturn]] inline void reject_line(const std::string& source, Index line, std::string_view cause) {
  throw Error(fmt::format("{}, line {}: {}", source, line, cause));
}

/// Looks at eight bytes at a time. The bytes end in a line end.
inline std::size_t field_end(std::string_view bytes, std::size_t at, char separator) {
  constexpr std::uint64_t ones = 0x0101010101010101U;
  for (std::uint64_t word = 0; std::endian::native == std::endian::little && at + sizeof word <= bytes.size();) {
    std::memcpy(&word, bytes.data() + at, sizeof word);
    const std::uint64_t same = word ^ (ones * static_cast<unsigned char>(separator));
    // The lowest flag marks the first separator or control character.
    const std::uint64_t flags = (((same - ones) & ~same) | ((word - ones * ('\r' + 1)) & ~word)) & (ones << 7U);
    at += std::countr_zero(flags) / 8;
    if (flags != 0) break;
  }
  while (bytes[at] != separator && bytes[at] != '\n' && bytes[at] != '\r') ++at;
  return at;
}

/// Splits bytes with libcsv, and calls `sink.field(text, quoted_na, line)` and `sink.end_row(line)`.
/// Blank lines are skipped. Where there are no quotes, a sink with `usual_fields(bytes, line)` first takes what fields
/// of the row it can, each with the byte that ends it.
template <class Sink>
class CsvParser {
 public:
  /// Unless it is `strict`, a misplaced quote is a letter like any other.
  CsvParser(std::string source, char separator, Index first_line, bool strict, Sink& sink)
      : source_(std::move(source)), sink_(sink), separator_(separator), line_(first_line) {
    csv_init(&parser_, CSV_REPALL_NL | (strict ? CSV_STRICT | CSV_STRICT_FINI : 0));
    csv_set_delim(&parser_, separator);
    // libcsv grows its buffer by this step, so a small one makes an unclosed quote take quadratic time.
    csv_set_blk_size(&parser_, std::size_t{1} << 16U);
  }
  ~CsvParser() { csv_free(&parser_); }
  TAMARACK_PINNED(CsvParser);

  /// Takes whole lines.
  void feed(std::string_view bytes) {
    has_quotes_ = has_quotes_ || bytes.find('"') != std::string_view::npos;
    if (!has_quotes_ && bytes.ends_with('\n')) return split_plain(bytes);
    // libcsv does not say which fields had quotes, so it is stopped just before it ends such a field.
    constexpr std::string_view quoted_na = "\"NA\"";
    while (const void* found =
               has_quotes_ ? memmem(bytes.data(), bytes.size(), quoted_na.data(), quoted_na.size()) : nullptr) {
      const std::size_t length = static_cast<const char*>(found) - bytes.data() + quoted_na.size();
      parse(bytes.substr(0, length));
      quoted_na_ = true;
      bytes.remove_prefix(length);
    }
    parse(bytes);
  }

  void finish() {
    check(csv_fini(&parser_, on_field, on_row, this) == 0, "a quote is never closed; is the file cut short?");
  }

 private:
  /// Lines with no quote need no state machine, which would take longer than their numbers do.
  void split_plain(std::string_view bytes) {
    const auto is_blank = [](char letter) { return letter == ' ' || letter == '\t'; };
    for (std::size_t begin = 0; begin < bytes.size();) {
      if constexpr (requires { sink_.usual_fields(bytes, line_); }) {
        const std::size_t taken = sink_.usual_fields({bytes.data() + begin, bytes.size() - begin}, line_);
        begin += taken;
        in_row_ = in_row_ || taken > 0;
        if (taken > 0 && bytes[begin - 1] != separator_) {
          sink_.end_row(line_);
          end_line(bytes[begin - 1]);
          continue;
        }
      }
      const std::size_t end = field_end(bytes, begin, separator_);
      std::string_view text(bytes.data() + begin, end - begin);
      while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
      while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
      const bool ends_row = bytes[end] != separator_;
      if (!ends_row || in_row_ || !text.empty()) {
        sink_.field(text, false, line_);
        in_row_ = true;
        if (ends_row) sink_.end_row(line_);
      }
      if (ends_row) end_line(bytes[end]);
      begin = end + 1;
    }
  }

  void end_line(int terminator) {
    const bool ends_crlf = !in_row_ && after_return_ && terminator == '\n';
    line_ += ends_crlf ? 0 : 1;
    after_return_ = terminator == '\r';
    in_row_ = false;
  }

  void parse(std::string_view bytes) {
    check(csv_parse(&parser_, bytes.data(), bytes.size(), on_field, on_row, this) == bytes.size(),
          "a quote is misplaced or never closed; a field with a quote in it goes in quotes, with that quote doubled");
  }

  void check(bool parsed, std::string_view cause) {
    if (failure_) std::rethrow_exception(failure_);
    if (parsed) return;
    if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
    reject_line(source_, line_, cause);
  }

  /// An exception must not unwind through C.
  template <class Step>
  void guard(const Step& step) noexcept {
    if (failure_) return;
    try {
      step();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  static void on_field(void* data, std::size_t size, void* context) noexcept {
    auto& self = *static_cast<CsvParser*>(context);
    const std::string_view text(static_cast<const char*>(data), size);
    self.guard([&] { self.sink_.field(text, self.quoted_na_, self.line_); });
    if (self.has_quotes_) self.line_ += std::ranges::count(text, '\n');
    self.quoted_na_ = false;
    self.in_row_ = true;
  }

  static void on_row(int terminator, void* context) noexcept {
    auto& self = *static_cast<CsvParser*>(context);
    if (self.in_row_) self.guard([&] { self.sink_.end_row(self.line_); });
    self.end_line(terminator);
  }

  std::string source_;
  Sink& sink_;
  char separator_;
  csv_parser parser_{};
  std::exception_ptr failure_;
  Index line_;
  bool has_quotes_ = false;
  bool quoted_na_ = false;
  bool in_row_ = false;
  bool after_return_ = false;
};

}  // namespace tamarack::internal
