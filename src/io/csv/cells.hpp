// What the text of one cell stands for.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "core/index.hpp"

namespace tamarack::internal {

/// In a key or a category, where "-" or "None" may well be a name.
bool is_missing_label(std::string_view text, bool quoted_na);
bool is_missing_number(std::string_view text);

/// "1,5" as "1.5", if it is a number with a decimal comma.
std::optional<std::string> with_decimal_point(std::string_view text);

/// "1,234.5" as "1234.5", if it is a number whose digits `mark` groups. A space stands for any kind of space.
std::optional<std::string> without_thousands(std::string_view text, std::string_view mark);

/// Whether a text with this value is a number and no more. A code such as 007 is not, nor an integer past 2^53.
bool survives_as_number(std::string_view text, std::optional<double> value);

/// Whether the point or comma in a number might also group thousands, as in 1,234.
bool may_group_thousands(std::string_view number, std::size_t mark);

/// The ways in which a column writes its numbers. One way for all, be it 2.50 or 2.5, gives no number two texts.
class NumberStyles {
 public:
  void see(std::string_view number);
  void add(const NumberStyles& other);

  [[nodiscard]] bool has_numbers() const { return has_numbers_; }
  [[nodiscard]] bool are_mixed() const;

 private:
  std::array<std::uint32_t, 24> styles_{};  ///< a bit for each, by the decimals that the number needs
  bool has_numbers_ = false;
};

/// The lines on which numbers first had a point or a comma. Only the whole file tells whether those were decimal marks.
struct DecimalMarks {
  struct Lines {
    Index any = std::numeric_limits<Index>::max();
    Index surely_decimal = std::numeric_limits<Index>::max();
  };

  void see(std::string_view number, Index line);
  void add(const DecimalMarks& other);

  /// Throws an Error where a mark may have grouped thousands. None can have if another is stated to.
  void check(const std::string& source, bool expects_commas, bool has_thousands) const;

  Lines points;
  Lines commas;
};

}  // namespace tamarack::internal
