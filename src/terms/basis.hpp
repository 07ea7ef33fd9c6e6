#pragma once

#include <vector>

#include "terms/formula.hpp"

namespace tamarack::internal {

/// No model has more coefficients per group.
inline constexpr Index most_coefficients = 100'000'000;

/// Throws a UsageError that points at the term which takes the formula past `most_coefficients`.
void check_size(const Formula& formula);

/// Where one margin's penalty P lies in the whole one: as λ·I ⊗ P ⊗ I, on the columns of its term. In te(a, b) with 3
/// and 4 columns, column i of the 12 has the entry i / 4 of a's penalty, and the entry i % 4 of b's.
struct PenaltyBlock {
  int margin;
  int term;
  int first_column;
  int columns;
  int size;   ///< of P
  int inner;  ///< how many adjacent columns share one entry of P

  [[nodiscard]] KOKKOS_INLINE_FUNCTION int entry_of(int column) const { return column / inner % size; }

  /// T·λ, by which P enters the system of a group with T rows.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION static double weight(Index rows, double ap) {
    return static_cast<double>(rows) * math::pow(10.0, ap);
  }
};

/// A formula bound to its training table: levels, periods, sizes and random draws are frozen.
class Basis {
 public:
  Basis() = default;
  Basis(Formula formula, std::vector<LevelsAndPeriod> levels_and_periods);

  [[nodiscard]] const Formula& formula() const { return formula_; }
  [[nodiscard]] const std::vector<LevelsAndPeriod>& levels_and_periods() const { return levels_and_periods_; }

  /// That of the formula's `scale`; null if it has none.
  [[nodiscard]] const Basis* scale() const { return scale_.get(); }

  /// Whether each group has columns for only its own levels of some category.
  [[nodiscard]] bool has_own_levels() const { return full_ != nullptr; }
  /// The basis that users see, with a column for every level.
  [[nodiscard]] const Basis& full() const { return has_own_levels() ? *full_ : *this; }

  /// The same columns, for rows past the edge of a trend. Those rows have a non-zero in every column of that spline.
  [[nodiscard]] Basis widened() const;
  [[nodiscard]] bool has_trend() const { return std::ranges::any_of(formula_.axes, &Axis::has_trend); }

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

  /// By margin.
  [[nodiscard]] const std::vector<PenaltyBlock>& penalty_blocks() const { return penalty_blocks_; }
  [[nodiscard]] bool penalty_varies(Index margin) const;

  /// For a group with these input ranges and this state.
  [[nodiscard]] bool has_quantile_knots(Index margin, const double* state) const;
  [[nodiscard]] PenaltyContext penalty_context(Index margin, const double* ranges, const double* state) const;
  [[nodiscard]] UnitPenalty penalty(Index margin, const double* ranges, const double* state) const;

 private:
  Formula formula_;
  std::vector<LevelsAndPeriod> levels_and_periods_;
  std::vector<Index> column_offsets_{1};
  std::vector<Index> state_offsets_{0};
  std::vector<Index> constants_offsets_;
  std::vector<double> constants_;
  std::vector<PenaltyBlock> penalty_blocks_;
  std::shared_ptr<const Basis> scale_;
  std::shared_ptr<const Basis> full_;
};

}  // namespace tamarack::internal
