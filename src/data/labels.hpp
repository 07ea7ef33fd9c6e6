#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "data/column.hpp"

namespace tamarack::internal {

/// The levels of a category, or the values of a group key: all numbers, or all text.
struct Labels {
  std::vector<double> numbers;
  std::vector<std::string> texts;

  [[nodiscard]] bool is_text() const { return !texts.empty(); }
  [[nodiscard]] Index size() const { return std::ssize(numbers) + std::ssize(texts); }
  [[nodiscard]] std::string name(Index label) const;
  [[nodiscard]] bool has_blank() const { return std::ranges::count(texts, std::string()) > 0; }

  /// For each of `wanted`, its place among these labels, or -1. The text "7.0" finds the number 7, and the reverse.
  [[nodiscard]] std::vector<std::int32_t> locate(const Labels& wanted) const;

  bool operator==(const Labels&) const = default;
};

/// The labels that a column's stored values stand for.
Labels labels_of(const Column& column, const std::vector<double>& values);

/// When texts count as numbers.
enum class Numerals : std::uint8_t {
  plain,  ///< all are plain numbers; padded codes such as 007 and integers past 2^53 stay text
  any,    ///< all are numbers or booleans, however written
};

/// What becomes of texts that are one number, such as 250.1 and 250.10.
enum class Spellings : std::uint8_t {
  merged,
  apart,    ///< all labels then stay text
  deferred  ///< all stay text in any case, since later rows may bring another spelling
};

constexpr Spellings spellings_under(Index rules) { return rules < 2 ? Spellings::merged : Spellings::apart; }

/// Distinct labels as numbers, if `numerals` and `spellings` allow it, and else as they are. The order is kept.
Labels read_numerals(Labels labels, Numerals numerals, Spellings spellings = Spellings::merged);

template <class T>
void drop_repeats(std::vector<T>& sorted) {
  // NOLINTNEXTLINE(modernize-use-ranges): the clang of ROCm 5 cannot compile libstdc++'s subrange
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
}

/// Those of both, sorted. They are text if either is.
Labels unite(Labels a, Labels b);

/// Sorted, with no repeats.
Labels sorted_distinct(Labels labels);

}  // namespace tamarack::internal
