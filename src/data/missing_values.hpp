// What stands for a missing value, beyond what each format says.
#pragma once

#include <tamarack/options.hpp>

#include "data/column.hpp"

namespace tamarack::internal {

/// The list that `--missing` gives.
class MissingValues {
 public:
  MissingValues() = default;
  explicit MissingValues(const FitOptions& options) : refuses_codes_(options.rules > 1) { add(options.missing); }

  /// Numbers, words, or `none`.
  void add(const std::vector<std::string>& list);

  /// Whether a customary code such as -999 is an error where it is not listed.
  [[nodiscard]] bool refuses_codes() const { return refuses_codes_; }

  [[nodiscard]] bool has(double value) const;
  /// A listed word, or a listed number in any spelling.
  [[nodiscard]] bool has(std::string_view text) const;

  /// The column, with the listed values missing.
  [[nodiscard]] Column applied_to(const Column& column) const;

 private:
  std::vector<double> numbers_;
  std::vector<std::string> words_;
  bool refuses_codes_ = false;
};

/// A code that is no small integer may have been rounded to 32 bits, or unpacked from an integer.
bool matches_code(double value, double code);

/// The column, with its empty texts missing.
Column without_blanks(const Column& column);

/// Stands for a missing text in the HDF5 files that Tamarack reads back, where an empty one is a blank.
inline constexpr const char* text_fill = "<NA>";

/// A text column, with `text_fill` in its missing rows.
Column with_text_fill(const Column& column);

}  // namespace tamarack::internal
