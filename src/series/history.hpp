// Inputs that read earlier rows, and the tail of rows from which they go on.
#pragma once

#include <unordered_map>

#include "series/gaps.hpp"
#include "series/timeline.hpp"
#include "terms/formula.hpp"

namespace tamarack::internal {

/// Whether an input may read a row of another group, which differs from its own in calendar keys alone.
bool reads_across_groups(const Formula& formula, const FitOptions& options);

inline bool is_same_number(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

/// Of an `ewm`, on these times.
inline Forgetting forgetting_of(const Step& step, const Times& times) {
  return {step.alpha, step.has_half_life() ? length_on(times, step.by, step.label) : 0};
}

class History {
 public:
  History(Table table, TimeEncoding time_encoding, Timeline timeline, std::string target)
      : table_(std::move(table)),
        time_encoding_(std::move(time_encoding)),
        timeline_(std::move(timeline)),
        target_(std::move(target)) {}

  [[nodiscard]] const Timeline& timeline() const { return timeline_; }

  /// In every row of the table. A column that the table lacks is missing, unless the tail has it at that time.
  Column values_of(const Variable& variable);

  /// The same for `recent_mean` and `previous`.
  Column window_of(const Input& input);

  /// How far a fit went with a row.
  enum class Part : std::uint8_t { none, selected, trained };

  /// Enough rows to go on after each series' last trained row, and the selected ones that follow it. The formula's
  /// inputs must have been read. With no `parts`, every row counts as trained.
  [[nodiscard]] Table tail(const Formula& formula, const std::vector<Part>& parts = {}) const;

  /// Whether a row of the table takes the place of a trained one of the model's tail, and differs from it.
  [[nodiscard]] bool corrects_tail(const Formula& formula, Index row) const;

  /// A variable that has been read: in the table's rows, and then in the tail's if that keeps it.
  [[nodiscard]] Column with_tail(const std::string& label) const;

  /// The rows that a lag of the formula's `target` read, as in `Timeline::earlier_rows`.
  [[nodiscard]] const std::vector<Index>& rows_read(const Step& lag) const { return rows_read_.at(lag.label); }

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
  Values lag_of(const Variable& variable, std::size_t step);
  [[nodiscard]] Values ewm_of(const Variable& variable, std::size_t step) const;

  static std::string tail_name(const std::string& label) { return "input:" + label; }

  /// As the tail came with it; empty if it did not.
  [[nodiscard]] Column stored(const std::string& label) const;

  Table table_;
  TimeEncoding time_encoding_;
  Timeline timeline_;
  std::string target_;
  std::unordered_map<std::string, std::vector<Index>> rows_read_;
  std::unordered_map<std::string, Values> values_;  ///< by label; a std::map of these crashes the clang of ROCm 5
};

}  // namespace tamarack::internal
