#pragma once

#include <vector>

#include "effects/formula.hpp"

namespace tamarack::internal {

/// No model has more coefficients per group.
inline constexpr Index most_coefficients = 100'000'000;

/// Throws a UsageError that points at the term which takes the formula past `most_coefficients`.
void check_size(const Formula& formula);

/// A formula bound to its training table: levels, periods, sizes and random draws are frozen.
class Basis {
 public:
  Basis() = default;
  Basis(Formula formula, std::vector<InputFacts> facts);

  [[nodiscard]] const Formula& formula() const { return formula_; }
  [[nodiscard]] const std::vector<InputFacts>& facts() const { return facts_; }

  /// D: the intercept and every term's columns.
  [[nodiscard]] int size() const { return static_cast<int>(column_offsets_.back()); }
  [[nodiscard]] Span columns(Index term) const { return {column_offsets_[term], column_offsets_[term + 1]}; }
  [[nodiscard]] Shape margin_shape(Index margin) const;
  [[nodiscard]] Shape term_shape(Index term) const;

  /// How many numbers the effects learn from each group, and where each margin's start.
  [[nodiscard]] Index state_size() const { return state_offsets_.back(); }
  [[nodiscard]] Index state_offset(Index margin) const { return state_offsets_[margin]; }

  [[nodiscard]] const std::vector<double>& constants() const { return constants_; }
  [[nodiscard]] Index constants_offset(Index margin) const { return constants_offsets_[margin]; }

  [[nodiscard]] bool penalty_varies(Index margin) const;

  /// For a group with these input ranges and this state.
  [[nodiscard]] PenaltyContext penalty_context(Index margin, const double* ranges, const double* state) const;
  [[nodiscard]] UnitPenalty penalty(Index margin, const double* ranges, const double* state) const;

 private:
  Formula formula_;
  std::vector<InputFacts> facts_;
  std::vector<Index> column_offsets_{1};
  std::vector<Index> state_offsets_{0};
  std::vector<Index> constants_offsets_;
  std::vector<double> constants_;
};

}  // namespace tamarack::internal
