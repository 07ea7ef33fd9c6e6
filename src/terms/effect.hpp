// An effect is the basis of one term, or of one margin of a tensor. Each is a plain struct, copied to the device as it
// is, that derives from Effect and has:
//
//   name                       its name in formulas
//   a constructor              reads its parameters and names its inputs, through a Declaration
//   shape()                    how many columns it has, and where the non-zeros of a row lie
//   penalty(context)           its unit penalty
//   evaluate(worker, tile)     its non-zeros on a tile of rows, for double and for Dual
#pragma once

#include "core/dual.hpp"
#include "terms/declaration.hpp"
#include "terms/unit_penalty.hpp"

namespace tamarack::internal {

/// A row's non-zeros are `runs` runs of `width` adjacent columns, in rising order and disjoint.
struct Shape {
  Index columns = 0;
  Index runs = 1;
  Index width = 0;

  static constexpr Shape dense(Index columns) { return {columns, 1, columns}; }
  [[nodiscard]] constexpr bool is_dense() const { return runs == 1 && width == columns; }
  [[nodiscard]] constexpr Index nonzeros() const { return runs * width; }
};

/// The shape of a row-wise Kronecker product, whose second factor varies fastest.
constexpr Shape kronecker(Shape a, Shape b) {
  if (b.is_dense()) return {a.columns * b.columns, a.runs, a.width * b.columns};
  return {a.columns * b.columns, a.nonzeros() * b.runs, b.width};
}

/// Some rows' inputs, and room for their non-zeros. Each array runs along the rows, so loops over rows vectorise.
template <class T>
struct EffectTile {
  int rows;
  Index stride;
  const T* inputs;
  T* values;
  int* starts;  ///< the first column of each run; a dense effect leaves them alone
  T* temporaries;
  int* temporary_starts;
  const double* constants;  ///< what the effect stored when it was bound
  const double* state;      ///< what it learnt from this group

  [[nodiscard]] KOKKOS_INLINE_FUNCTION const T* input(int axis) const { return inputs + axis * stride; }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION T* value(int nonzero) const { return values + nonzero * stride; }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION int* start(int run) const { return starts + run * stride; }
};

/// What a group's penalty may depend on.
struct PenaltyContext {
  const double* constants = nullptr;
  const double* state = nullptr;
  std::vector<double> half_spans;  ///< per axis, one unit of u in the input's own units
};

/// A group's usable training rows, by axis.
struct GroupSample {
  Index rows = 0;
  std::vector<std::vector<double>> x;
  std::vector<std::vector<double>> u;
  const double* constants = nullptr;
  bool is_crowded = false;  ///< of the first axis; see LevelsAndPeriod
};

/// The parts of an effect that most leave as they are.
struct Effect {
  /// Takes in what the whole table says about the first input.
  void bind(const LevelsAndPeriod& /*found*/) {}
  /// Numbers that all groups share. It is called only once the sizes are known to be sane.
  [[nodiscard]] std::vector<double> constants() const { return {}; }
  /// Not 0 for an effect of indicators, which all have this value. It writes only their starts.
  [[nodiscard]] constexpr double height() const { return 0; }
  [[nodiscard]] constexpr int temporaries() const { return 0; }
  [[nodiscard]] constexpr Index state_size() const { return 0; }
  /// Fills the state, which must not depend on the order of the rows.
  void learn(const GroupSample& /*sample*/, double* /*state*/) const {}
  /// Whether `learn` looks at this group's rows.
  [[nodiscard]] bool needs_rows(const GroupSample& /*sample*/) const { return true; }
  /// Drops the rows that cannot matter to `learn`, whatever rows are still to come.
  void thin(GroupSample& /*sample*/) const {}
  [[nodiscard]] constexpr bool penalty_varies() const { return false; }
};

/// No effect has more columns, which keeps products of sizes far from overflow.
inline constexpr int most_columns = 10'000'000;

}  // namespace tamarack::internal
