#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/communicator.hpp"
#include "core/descriptor.hpp"

namespace tamarack::internal {

/// A CSV file's bytes, cut between rows. A line end is between rows where an even number of quotes precede it.
class CsvText {
 public:
  struct Lines {
    std::string_view text;
    Index first_line;
    Index count;
  };

  /// A path, or "-".
  explicit CsvText(const std::string& path);

  [[nodiscard]] const std::string& name() const { return file_.name(); }

  /// Of the whole file; 0 for a pipe.
  [[nodiscard]] Index size() const;

  /// The first lines, whole, with no byte order mark.
  [[nodiscard]] std::string_view start() const;

  /// The rows begin after that many bytes of `start`.
  void skip_header(std::size_t bytes, char line_end);

  /// Narrows the rows to this rank's share of them. Every rank takes part, and reads only that share.
  void share(const Communicator& ranks);

  /// The next `count` pieces of about `bytes` each, which last through the next call. There are none at the end.
  std::vector<Lines> next(int count, std::size_t bytes);

 private:
  [[nodiscard]] std::string_view held() const { return {buffer_.data() + begin_, end_ - begin_}; }
  void hold(std::size_t bytes);
  void restart(Span bytes);
  std::size_t row_end(std::size_t from, std::size_t least, bool in_quotes);

  Descriptor file_;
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
