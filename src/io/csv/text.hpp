#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cluster/communicator.hpp"
#include "io/csv/decoded_file.hpp"

namespace tamarack::internal {

/// A CSV file's bytes, cut between rows. A line end is between rows where an even number of quotes precede it.
class CsvText {
 public:
  struct Lines {
    std::string_view text;
    Index first_line;
    Index count;
  };

  /// Given the last lines of a file, of which the first may not be whole, it tells where their footer starts.
  using FooterFinder = std::function<std::size_t(std::string_view)>;

  /// A path, or "-".
  CsvText(const std::string& path, const std::string& encoding);

  [[nodiscard]] const std::string& name() const { return file_.file().name(); }

  /// Of the whole file; 0 for a pipe.
  [[nodiscard]] Index size() const { return file_.size(); }

  /// The first lines, whole, with no byte order mark.
  [[nodiscard]] std::string_view start() const;

  /// The rows begin after that many bytes of `start`, and end before the footer.
  void find_rows(std::size_t bytes, char line_end, FooterFinder find_footer);

  /// On the root, once all rows are read.
  [[nodiscard]] const std::string& footer() const { return footer_; }

  /// Narrows the rows to this rank's share of them. Every rank takes part, and reads only that share. Text that must be
  /// decoded from its start is all the root's.
  void share(const Communicator& ranks);

  /// The next `count` pieces of about `bytes` each, which last through the next call. There are none at the end.
  std::vector<Lines> next(int count, std::size_t bytes);

 private:
  [[nodiscard]] std::string_view held() const { return {buffer_.data() + begin_, end_ - begin_}; }
  void hold(std::size_t bytes);
  void restart(Span bytes);
  /// Takes the footer off the end of the rows, and returns its length.
  std::size_t take_footer(std::string_view rows);
  std::size_t row_end(std::size_t from, std::size_t least, bool in_quotes);
  void require_short_rows(Lines lines) const;

  DecodedFile file_;
  FooterFinder find_footer_;
  std::string footer_;
  std::vector<char> buffer_;
  std::vector<char> last_buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool at_end_ = false;
  std::optional<Span> unread_;  ///< of a share
  Index line_ = 1;
  char line_end_ = '\n';
};

}  // namespace tamarack::internal
