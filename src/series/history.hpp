// Inputs that read earlier rows, and the tail of rows from which they go on.
#pragma once

#include <unordered_map>

#include "series/timeline.hpp"
#include "terms/formula.hpp"

namespace tamarack::internal {

/// Whether an input may read a row of another group, which differs from its own in calendar keys alone.
bool reads_across_groups(const Formula& formula, const FitOptions& options);

class History {
 public:
  History(Table table, TimeEncoding time_encoding, Timeline timeline)
      : table_(std::move(table)), time_encoding_(std::move(time_encoding)), timeline_(std::move(timeline)) {}

  [[nodiscard]] const Timeline& timeline() const { return timeline_; }

  /// In every row of the table. A column that the table lacks is missing, unless the tail has it at that time.
  Column values_of(const Variable& variable);

  /// The same for `recent_mean` and `previous`.
  Column window_of(const Input& input);

  /// How far a fit went with a row.
  enum class Part : std::uint8_t { none, selected, trained };

  /// Enough rows to go on after each series' last trained row, and the selected ones that follow it. The formula's
  /// inputs must have been read. With no `parts`, every row counts as trained.
  [[nodiscard]] Table tail(const Formula& formula, const std::vector<Part>& parts = {}) const {
    return tail(formula, parts, formula.rules > 1);
  }

  /// A shorter one, for rows that cannot overlap it.
  [[nodiscard]] Table short_tail(const Formula& formula) const { return tail(formula, {}, false); }

  /// `group`, `time`, `wall`, `trained` (0 after the last trained row), and `input:LABEL` for each variable that is
  /// needed.
  static std::vector<std::string> tail_columns(const Formula& formula);

 private:
  /// A variable in the table's rows, and in the tail's if that keeps it.
  struct Values {
    Column own;
    Column recalled;
  };

  [[nodiscard]] Values column_named(const Variable& variable) const;
  [[nodiscard]] Values function_of(const Variable& variable, std::size_t step) const;
  [[nodiscard]] Values lag_of(const Variable& variable, std::size_t step) const;
  [[nodiscard]] Values ewm_of(const Variable& variable, std::size_t step) const;

  /// As the tail came with it; empty if it did not.
  [[nodiscard]] Column stored(const std::string& label) const;

  /// A variable in the table's rows, and then in the tail's.
  [[nodiscard]] Column with_tail(const std::string& label) const;

  [[nodiscard]] Table tail(const Formula& formula, const std::vector<Part>& parts, bool for_overlaps) const;

  Table table_;
  TimeEncoding time_encoding_;
  Timeline timeline_;
  std::unordered_map<std::string, Values> values_;  ///< by label; a std::map of these crashes the clang of ROCm 5
};

}  // namespace tamarack::internal
