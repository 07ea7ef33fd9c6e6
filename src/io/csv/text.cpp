#include "io/csv/text.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "io/csv/layout.hpp"
#include "io/csv/parser.hpp"

namespace tamarack::internal {
namespace {

constexpr std::size_t read_bytes = std::size_t{1} << 18U;

constexpr std::size_t longest_row = std::size_t{1} << 26U;
constexpr std::size_t longest_footer = 4096;

/// Byte-wide counts vectorise far better than std::count's.
Index count_of(std::string_view text, char wanted) {
  constexpr std::size_t lanes = 64;
  Index total = 0;
  while (text.size() >= lanes) {
    std::array<std::uint8_t, lanes> counts{};
    for (int round = 0; round < 255 && text.size() >= lanes; ++round, text.remove_prefix(lanes)) {
      for (std::size_t i = 0; i < lanes; ++i) counts[i] += text[i] == wanted ? 1 : 0;
    }
    total = std::accumulate(counts.begin(), counts.end(), total);
  }
  return total + std::ranges::count(text, wanted);
}

std::string_view whole_lines(std::string_view text) {
  std::size_t end = 0;
  for (const char line_end : {'\n', '\r'}) {
    if (const void* last = text.empty() ? nullptr : memrchr(text.data(), line_end, text.size()))
      end = std::max<std::size_t>(end, static_cast<const char*>(last) - text.data() + 1);
  }
  return text.substr(0, end);
}

}  // namespace

CsvText::CsvText(const std::string& path, const std::string& encoding) : file_(path, encoding) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  constexpr Index fewest_lines = 8;
  hold(read_bytes);
  require_text(name(), held());
  while (!at_end_ && end_ <= longest_row && count_of(held(), '\n') + count_of(held(), '\r') < fewest_lines)
    hold(std::min(2 * end_, longest_row + read_bytes));
  if (held().find('\n') == std::string_view::npos) line_end_ = '\r';
  require_short_rows({held(), 1, 0});
  if (held().starts_with(byte_order_mark)) begin_ = byte_order_mark.size();
}

std::string_view CsvText::start() const { return at_end_ ? held() : whole_lines(held()); }

void CsvText::find_rows(std::size_t bytes, char line_end, FooterFinder find_footer) {
  line_end_ = line_end;
  line_ += count_of(held().substr(0, bytes), line_end);
  begin_ += bytes;
  find_footer_ = std::move(find_footer);
  if (at_end_) end_ -= take_footer(held());
}

std::size_t CsvText::take_footer(std::string_view rows) {
  const std::string_view last = rows.substr(rows.size() - std::min(rows.size(), longest_footer));
  footer_ = last.substr(find_footer_(last));
  return footer_.size();
}

void CsvText::require_short_rows(Lines lines) const {
  Index row_line = lines.first_line;
  for (std::size_t start = 0, at = 0, quotes = 0; lines.text.size() - start > longest_row; ++lines.first_line) {
    const std::size_t end = std::min(lines.text.find(line_end_, at), lines.text.size() - 1) + 1;
    quotes += count_of(lines.text.substr(at, end - at), '"');
    if (end - start > longest_row) {
      reject_line(name(), row_line,
                  fmt::format("the row is longer than the limit of {} MiB{}", longest_row >> 20U,
                              row_line < lines.first_line ? "; is a quote in it misplaced or never closed?" : ""));
    }
    at = end;
    if (quotes % 2 == 1) continue;
    start = end;
    row_line = lines.first_line + 1;
  }
}

void CsvText::hold(std::size_t bytes) {
  if (at_end_ || held().size() >= bytes) return;
  if (begin_ > 0) std::ranges::copy(held(), buffer_.data());
  end_ -= std::exchange(begin_, 0);
  buffer_.resize(std::max(buffer_.size(), bytes));
  std::size_t count = bytes - end_;
  if (unread_) {
    count = std::min<std::size_t>(count, unread_->size());
    file_.file().read_at(unread_->begin, buffer_.data() + end_, static_cast<Index>(count));
    unread_->begin += static_cast<Index>(count);
  } else {
    count = file_.read(buffer_.data() + end_, count);
  }
  end_ += count;
  at_end_ = end_ < bytes;
  if (at_end_ && find_footer_ && !unread_) end_ -= take_footer(held());
}

void CsvText::restart(Span bytes) {
  unread_ = bytes;
  begin_ = end_ = 0;
  at_end_ = false;
}

/// The end of the first row that reaches `least` bytes past `from`, among the held bytes. One that is too long is
/// cut.
std::size_t CsvText::row_end(std::size_t from, std::size_t least, bool in_quotes) {
  for (std::size_t at = from, seek = from + least;;) {
    const std::size_t found = held().find(line_end_, seek);
    // Lines that may yet prove to be the footer wait for the end.
    if (found == std::string_view::npos || (!at_end_ && held().size() - found <= longest_footer)) {
      if (at_end_ || held().size() > from + least + 2 * longest_row) return held().size();
      hold(std::max(held().size(), seek) + std::max(read_bytes, held().size() - from));
      continue;
    }
    in_quotes = in_quotes != (count_of(held().substr(at, found - at), '"') % 2 == 1);
    if (!in_quotes) return found + 1;
    at = seek = found + 1;
  }
}

void CsvText::share(const Communicator& ranks) {
  if (ranks.size() == 1) return;
  if (!file_.is_plain()) {
    if (!ranks.is_root()) restart({});
    return;
  }
  Span all{static_cast<Index>(begin_), 0};
  Span own;
  std::vector<Index> counts(2);
  ranks.collective_try([&] {
    std::string last(std::min<std::size_t>(size() - all.begin, longest_footer), ' ');
    file_.file().read_at(size() - std::ssize(last), last.data(), std::ssize(last));
    all.end = size() - static_cast<Index>(take_footer(last));
    own = all.part(ranks.rank(), ranks.size());
    for (restart(own); !at_end_; begin_ = end_) {
      hold(read_bytes);
      counts[0] += count_of(held(), '"');
      counts[1] += count_of(held(), line_end_);
    }
  });
  counts = ranks.sum_before(counts);
  ranks.collective_try([&] {
    if (ranks.is_root()) return;
    restart({own.begin, all.end});
    const std::size_t skipped = row_end(0, 0, counts[0] % 2 == 1);
    line_ += counts[1] + count_of(held().substr(0, skipped), line_end_);
    own.begin += static_cast<Index>(skipped);
  });
  std::vector<Index> starts = ranks.gather_all(std::vector{own.begin});
  starts.push_back(all.end);
  restart({own.begin, std::max(own.begin, starts[ranks.rank() + 1])});
}

std::vector<CsvText::Lines> CsvText::next(int count, std::size_t bytes) {
  last_buffer_.resize(std::max(last_buffer_.size(), held().size()));
  std::ranges::copy(held(), last_buffer_.data());
  end_ -= std::exchange(begin_, 0);
  buffer_.swap(last_buffer_);
  hold(count * bytes + bytes / 4);
  std::vector<std::size_t> ends{0};
  while (std::ssize(ends) <= count && (ends.back() < held().size() || !at_end_))
    ends.push_back(row_end(ends.back(), bytes, false));
  std::vector<Lines> pieces;
  for (std::size_t i = 1; i < ends.size(); ++i) {
    const std::string_view text = held().substr(ends[i - 1], ends[i] - ends[i - 1]);
    pieces.push_back({text, line_, count_of(text, line_end_)});
    require_short_rows(pieces.back());
    line_ += pieces.back().count;
  }
  begin_ += ends.back();
  return pieces;
}

}  // namespace tamarack::internal
