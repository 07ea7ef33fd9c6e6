#pragma once

#include <string>
#include <vector>

namespace tamarack::internal {

/// An HTML page that loads nothing and runs nothing. All text is escaped, but for `figures`.
class Page {
 public:
  explicit Page(const std::string& title);

  void heading(const std::string& text);
  void paragraph(const std::string& text);
  void code(const std::string& text);
  void figures(const std::string& html);

  /// The first row is the header.
  void table(const std::vector<std::vector<std::string>>& rows);

  /// A part that the reader can fold away, up to `end_part`.
  void begin_part(const std::string& title, bool open);
  void end_part();

  [[nodiscard]] std::string finish() const { return html_ + "</main></body></html>\n"; }

 private:
  void element(std::string_view tag, const std::string& text);

  std::string html_;
};

}  // namespace tamarack::internal
