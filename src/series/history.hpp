// Inputs that read earlier rows of their group, and the tail of rows from which they go on.
#pragma once

#include <unordered_map>

#include "series/timeline.hpp"
#include "terms/formula.hpp"

namespace tamarack::internal {

class History {
 public:
  History(Table table, TimeEncoding time_encoding, Timeline timeline)
      : table_(std::move(table)), time_encoding_(std::move(time_encoding)), timeline_(std::move(timeline)) {}

  [[nodiscard]] const Timeline& timeline() const { return timeline_; }

  /// In every row of the table. A column that the table lacks is missing throughout.
  Column values_of(const Variable& variable);

  /// The same for `recent_mean` and `previous`.
  Column window_of(const Input& input);

  /// How far a fit went with a row.
  enum class Part : std::uint8_t { none, selected, trained };

  /// Enough rows to go on after each group's last trained row, and the selected ones that follow it. The formula's
  /// inputs must have been read. With no `parts`, every row counts as trained.
  [[nodiscard]] Table tail(const Formula& formula, const std::vector<Part>& parts = {}) const;

  /// `group`, `time`, `wall`, `trained` (0 after the last trained row), and `input:LABEL` for each series that is
  /// needed.
  static std::vector<std::string> tail_columns(const Formula& formula);

 private:
  [[nodiscard]] Column lag_of(const Variable& variable, std::size_t step) const;
  [[nodiscard]] Column ewm_of(const Variable& variable, std::size_t step) const;

  /// A series in the table's rows, and then in the tail's.
  [[nodiscard]] Column with_tail(const std::string& label) const;

  Table table_;
  TimeEncoding time_encoding_;
  Timeline timeline_;
  std::unordered_map<std::string, Column> series_;  ///< by label; a std::map of these crashes the clang of ROCm 5
};

}  // namespace tamarack::internal
